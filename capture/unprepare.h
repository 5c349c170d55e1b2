/* Undoes `prepare` on one source: for some tables, or altogether. The slot goes first and the records last, so whatever
 * an interruption leaves holds no WAL and is found again. */
#pragma once

#include "capture/restoration.h"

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
    Restoration restoration;
} Withdrawal;

/* Connects, and finds what is to be done for `tables`, an array of TableName, or with NULL for the whole source.
 * Changes nothing. Borrows `configured`. */
Withdrawal *withdrawal_plan(const ConfigSource *configured, const Dsn *dsn, const GArray *tables, GError **error);
void withdrawal_free(Withdrawal *withdrawal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Withdrawal, withdrawal_free)

/* Whether the source has that table, or for a wildcard that schema, prepared or not. */
MUST_CHECK bool withdrawal_knows(const Withdrawal *withdrawal, const TableName *table, bool *is_known, GError **error);
/* A line for each of the server's slots that is trailhub's, has no reader and is not this source's. */
GPtrArray *withdrawal_find_strays(const Withdrawal *withdrawal, GError **error);
bool withdrawal_has_work(const Withdrawal *withdrawal);
/* Fails if the user lacks a right, or if the slot is to go while a capture runs. */
MUST_CHECK bool withdrawal_check(const Withdrawal *withdrawal, GError **error);

/* The steps as a psql script. Like taking them, it fills in the restoration's notes. */
char *withdrawal_script(Withdrawal *withdrawal, GError **error);
MUST_CHECK bool withdrawal_run(Withdrawal *withdrawal, GError **error);
