/* Undoes `prepare` on one source, for some tables or for all. It drops the slot first and the records last. So after an
 * interruption the source holds no WAL, and the next run finds what is left.
 *
 * Each table gets back the replica identity that it had before `prepare`. It keeps its current one if its owner has
 * chosen that since, or if another publication needs it. */
#pragma once

#include "capture/common/lock_retry.h"

typedef struct {
    const char *source;
    char *who;
    Latch *latch;
    Database *database;
    char *upgrade; /* from upgrade_sql() */
    char *slot;    /* also the name of the publication */
    bool is_whole;
    bool has_slot_or_publication;
    bool has_records;
    GArray *oids; /* of the tables to unprepare */
    GPtrArray *labels;
    GPtrArray *notes; /* for each table: what to tell the operator about its step, or NULL */
} Unprepare;

/* Connects, and finds what has to be done. `tables` is an array of TableName, or NULL for the whole source. Changes
 * nothing. Borrows `source` and `latch`. */
Unprepare *unprepare_plan(const ConfigSource *source, const Dsn *dsn, const GArray *tables, Latch *latch,
                          GError **error);
void unprepare_free(Unprepare *unprepare);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unprepare, unprepare_free)

/* Whether the source has that table, or for a wildcard that schema, prepared or not. */
MUST_CHECK bool unprepare_knows(const Unprepare *unprepare, const TableName *table, bool *is_known, GError **error);
/* A row with a warning for each of trailhub's other slots on the server that nobody is reading. */
PGresult *unprepare_find_strays(const Unprepare *unprepare, GError **error);
bool unprepare_has_work(const Unprepare *unprepare);
/* Fails if the user lacks a privilege, or if the slot is to be dropped while a capture runs. */
MUST_CHECK bool unprepare_check(const Unprepare *unprepare, GError **error);

/* Runs the steps, or appends them to `script` if that is not NULL. Fills in the notes. */
MUST_CHECK bool unprepare_run(Unprepare *unprepare, GString *script, GError **error);

/* All of that for a source that a reload removes, once its capture has disconnected. It drops the slot even if the user
 * may not undo the rest. */
MUST_CHECK bool unprepare_removed_source(const char *name, const Dsn *dsn, Latch *latch, GError **error);
