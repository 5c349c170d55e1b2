/* Undoes `prepare` on one source: for some tables, or altogether. The slot goes first and the records last, so whatever
 * an interruption leaves holds no WAL and is found again. */
#pragma once

#include "capture/prepare/restore_identity.h"

typedef struct {
    char *who;
    Latch *latch;
    Database *database;
    char *upgrade; /* as from upgrade_sql() */
    char *slot;    /* which also names the publication */
    bool is_whole;
    bool has_slot;
    bool has_publication;
    bool has_records;
    IdentityRestore restore;
} Unprepare;

/* Connects, and finds what is to be done for `tables`, an array of TableName, or with NULL for the whole source.
 * Changes nothing. Borrows `configured`. */
Unprepare *unprepare_plan(const ConfigSource *configured, const Dsn *dsn, const GArray *tables, GError **error);
void unprepare_free(Unprepare *unprepare);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unprepare, unprepare_free)

/* Whether the source has that table, or for a wildcard that schema, prepared or not. */
MUST_CHECK bool unprepare_knows(const Unprepare *unprepare, const TableName *table, bool *is_known, GError **error);
/* A line for each of the server's slots that is trailhub's, has no reader and is not this source's. */
GPtrArray *unprepare_find_strays(const Unprepare *unprepare, GError **error);
bool unprepare_has_work(const Unprepare *unprepare);
/* Fails if the user lacks a right, or if the slot is to go while a capture runs. */
MUST_CHECK bool unprepare_check(const Unprepare *unprepare, GError **error);

/* The steps as a psql script. Like taking them, it fills in the restoration's notes. */
char *unprepare_script(Unprepare *unprepare, GError **error);
MUST_CHECK bool unprepare_run(Unprepare *unprepare, GError **error);
