/* Undoes `prepare` on one source, for some tables or for all. It drops the slot first and the records last. So after an
 * interruption the source holds no WAL, and the next run finds what is left. */
#pragma once

#include "capture/prepare/restore_identity.h"

typedef struct {
    char *who;
    Latch *latch;
    Database *database;
    char *upgrade; /* from upgrade_sql() */
    char *slot;    /* also the name of the publication */
    bool is_whole;
    bool has_slot_or_publication;
    bool has_records;
    IdentityRestore restore;
} Unprepare;

/* Connects, and finds what has to be done. `tables` is an array of TableName, or NULL for the whole source. Changes
 * nothing. Borrows `source`. */
Unprepare *unprepare_plan(const ConfigSource *source, const Dsn *dsn, const GArray *tables, GError **error);
void unprepare_free(Unprepare *unprepare);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unprepare, unprepare_free)

/* Whether the source has that table, or for a wildcard that schema, prepared or not. */
MUST_CHECK bool unprepare_knows(const Unprepare *unprepare, const TableName *table, bool *is_known, GError **error);
/* A warning for each of trailhub's other slots on the server that nobody is reading. */
GPtrArray *unprepare_find_strays(const Unprepare *unprepare, GError **error);
bool unprepare_has_work(const Unprepare *unprepare);
/* Fails if the user lacks a privilege, or if the slot is to be dropped while a capture runs. */
MUST_CHECK bool unprepare_check(const Unprepare *unprepare, GError **error);

/* The steps as a psql script. Like unprepare_run(), it fills in the notes in `restore`. */
char *unprepare_script(Unprepare *unprepare, GError **error);
MUST_CHECK bool unprepare_run(Unprepare *unprepare, GError **error);
