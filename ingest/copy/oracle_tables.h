/* The tables that a feed has named, with their entries in the configuration and their states in the copy. */
#pragma once

#include "ingest/format/feed_event.h"
#include "proto/feed.pb-c.h"
#include "target/target.h"

typedef struct {
    char *label;          /* schema.name, by Oracle's folded names */
    Pb__TableSpec *entry; /* an empty one if the configuration has none */
    bool is_listed;
    uint64_t after_scn; /* its own, or else the feed's; 0 for none */
    Pb__FeedTableState *state;
    bool is_dirty;               /* `state` has changed since it was stored */
    const char *snapshot_stream; /* the FeedPlace.stream of its last snapshot row that was surely new, or NULL */
} OracleTable;

typedef struct OracleTables OracleTables;

/* Reads the states. Fails if the configuration maps a table in another way than its rows were written. Borrows both
 * arguments. */
OracleTables *oracle_tables_read(Target *target, const Pb__FeedSettings *settings, GError **error);
void oracle_tables_free(OracleTables *tables);

/* Adds the table if it is new. The result lives as long as `tables`. */
OracleTable *oracle_tables_get(OracleTables *tables, const char *schema, const char *name);
/* The table whose changes were last written to the copy's table with this label, or NULL. */
OracleTable *oracle_tables_find_writer(OracleTables *tables, const char *copy_label);
/* Call before changing a table's state. */
Pb__FeedTableState *oracle_tables_edit(OracleTables *tables, OracleTable *table);
/* For a change that is not written. */
void oracle_tables_note_missed(OracleTables *tables, OracleTable *table, uint64_t scn);
/* For a table that Oracle has dropped or created: its earlier changes no longer matter. */
void oracle_tables_reset(OracleTables *tables, OracleTable *table);
/* oracle_table_check_missed() for each table that is listed or was written, and is not skipped. */
MUST_CHECK bool oracle_tables_check_missed(const OracleTables *tables, GError **error);
/* Stores the states that have changed, in the open transaction. */
MUST_CHECK bool oracle_tables_flush(OracleTables *tables, GError **error);

/* Reads the table of the copy that its changes go to, as FeedDriver.read_table(). */
Pb__Table *oracle_table_read_copy(const OracleTable *table, Target *target, GError **error);
/* Whether ingest writes its changes. `in_copy` is from oracle_table_read_copy(). */
bool oracle_table_is_written(const OracleTable *table, const Pb__Table *in_copy);
/* Whether `exclude` or `columns` keeps that column out of the copy. */
bool oracle_table_excludes(const OracleTable *table, const char *column);
/* Fails if those two name a column that Oracle's table lacks, so that a spelling mistake cannot leak or lose one.
 * Checks only until the table has been written with them, because Oracle may drop the column later. */
MUST_CHECK bool oracle_table_check_columns(const OracleTable *table, const FeedTable *feed, GError **error);
/* Its target, map and exclusions as text, for FeedTableState.mapping. */
char *oracle_table_mapping(const OracleTable *table);
/* Fails if it has missed changes that neither its `after_scn` nor a snapshot at that SCN covers. */
MUST_CHECK bool oracle_table_check_missed(const OracleTable *table, uint64_t snapshot_scn, GError **error);
/* Adds the hint that says how to bring a table back in step by an export. Returns false. */
bool oracle_table_hint_fill(const OracleTable *table, GError **error);

/* PostgreSQL cuts a name to 63 bytes, and Oracle allows 128. */
char *name_in_copy(const char *name);
/* The column with that name, or NULL. */
const Pb__Column *column_named(const Pb__Table *table, const char *name);
/* For FeedTableState.definition. Never 0. */
uint64_t definition_hash(const Pb__Table *in_copy);
