/* A spoke's own state for one source, in the target's schema `trailhub`, and the transactions that change it together
 * with the data. One thread; blocks. After a failure, close it. */
#pragma once

#include "postgres/client/pipeline.h"
#include "proto/plan.pb-c.h"
#include "proto/record.h"

#include <stdatomic.h>

#define STATE_PRIVILEGES "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA trailhub"

typedef struct Restores Restores;

typedef struct {
    const char *spoke;
    const char *source;
    char *who; /* for the log */
    Database *database;
    Pipeline *pipeline;
    Position position; /* as committed */
    bool in_transaction;
    GHashTable *checked_owners;      /* labels, in this transaction; NULL unless the user is a superuser */
    GPtrArray *source_dependencies;  /* of Pb__Dependency, from the last new cut */
    bool drift_check_is_due;         /* for a review at the next commit */
    const atomic_bool *halts_on_ddl; /* for whoever opens it to set */
    Restores *restores;              /* likewise; NULL on the connection of a worker */
} Target;

/* A heartbeat to note with a commit; none while `committed_us` is 0. */
typedef struct {
    int64_t committed_us;
    Mark mark;
} Heartbeat;

/* Connects, and writes nothing. Borrows the names. */
Target *pg_open(const Dsn *dsn, const char *spoke, const char *source, Latch *latch, GError **error);
void pg_close(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, pg_close)

/* Comes next: makes the schema if it is missing, and reads the position, once any commit of an earlier connection whose
 * outcome is unknown has landed. Fails with ERROR_PROBLEM while a dump is being restored, and has every table await a
 * load if one was restored over the ledger. */
MUST_CHECK bool pg_enter(Target *target, GError **error);

/* Does nothing within a transaction. */
MUST_CHECK bool pg_begin(Target *target, GError **error);
/* Comes before the transaction's first write to each of `tables`, of Pb__Table, and is not waited for. That write fails
 * if a superuser's session would run an ordinary owner's code. Its lock keeps the owner from changing afterwards. */
MUST_CHECK bool pg_begin_writing(Target *target, const GPtrArray *tables, GError **error);
/* Moves the position and commits. Fails with ERROR_RETRY if someone else has moved it since it was read; and
 * after committing, if a review of the layouts has made tables await a load. */
MUST_CHECK bool pg_commit(Target *target, const Position *position, GError **error);
/* The same, with the position left where it is. */
MUST_CHECK bool target_commit_in_place(Target *target, GError **error);
MUST_CHECK bool pg_rollback(Target *target, GError **error);
/* A statement that is waited for, after all that were sent before it. */
PGresult *pg_query(Target *target, const char *sql, const char *const *parameters, GError **error);
MUST_CHECK bool pg_execute(Target *target, const char *sql, const char *const *parameters, GError **error);
/* These are not waited for, and begin a transaction if there is none. */
MUST_CHECK bool pg_write(Target *target, const char *sql, const char *const *parameters, GError **error);
MUST_CHECK bool pg_note_heartbeat(Target *target, const Heartbeat *heartbeat, GError **error);

typedef enum {
    TABLE_UNKNOWN,    /* it has no entry: any rows that it has are not ours */
    TABLE_NEEDS_LOAD, /* it skips changes until it is loaded */
    TABLE_LIVE,
    TABLE_RETIRED, /* it is no longer in the file, and keeps its rows */
} TableState;

typedef struct {
    char *source;
    TableState state;
    uint64_t rule_hash;
    uint64_t column_hash;
    uint64_t load_hash;
    uint64_t discards;
    bool is_diverged;
    char *schema;
    char *name;
    uint32_t relation_oid;
    uint32_t source_oid;
    char *source_label;
    bool is_ours; /* of the ledger's source */
} StoredTable;

/* A table from label to StoredTable, of all sources. First forgets those of this source that were dropped or replaced
 * on the target, or renamed there unless that is how it follows the source. */
GHashTable *stored_tables_read(Target *target, GError **error);

/* Records the layouts of live tables' composite types. A table with one that has been altered since awaits a load,
 * which compares it with the source's; that sets `*has_changed`. Begins no transaction. */
MUST_CHECK bool drift_check(Target *target, bool *has_changed, GError **error);
/* A part of that: the same for what the columns' values depend on, on the target and on the source. */
MUST_CHECK bool dependency_hashes_check(Target *target, bool *has_changed, GError **error);
/* For a cut that is new to the target: the next commit reviews the source's dependencies in its plan. No I/O. */
void dependency_hashes_expect(Target *target, const Pb__Plan *plan);

/* Leaves `*definition` NULL if there is none. */
MUST_CHECK bool stored_definition_read(Target *target, const char *label, Pb__TableDefinition **definition,
                                       GError **error);
/* The same for one who only reads the ledger. */
MUST_CHECK bool stored_definition_query(Database *database, const char *label, Pb__TableDefinition **definition,
                                        GError **error);

/* These begin a transaction if there is none. */

MUST_CHECK bool stored_definition_set(Target *target, const char *label, const Pb__TableDefinition *definition,
                                      GError **error);
/* For all that is known of the target's table with that OID. */
MUST_CHECK bool stored_table_rename(Target *target, uint32_t relation_oid, const Pb__Alias *to,
                                    const char *source_label, GError **error);
MUST_CHECK bool stored_table_forget(Target *target, const StoredTable *table, GError **error);

/* Claims the table, which exists, for this source, and records its hashes; but its shape only if it is live. */
MUST_CHECK bool stored_table_set(Target *target, const Pb__Table *table, TableState state, GError **error);
MUST_CHECK bool stored_table_retire(Target *target, const char *label, GError **error);
/* Makes a live table await a load; with a NULL label, every one. Its hashes stay. */
MUST_CHECK bool stored_table_request_load(Target *target, const char *label, GError **error);
MUST_CHECK bool stored_table_add_discards(Target *target, const char *label, uint64_t discards, GError **error);
/* The table equals the source again, so its discards must never be applied. */
MUST_CHECK bool stored_table_mark_equal(Target *target, const char *label, GError **error);
/* `kind` is such as "schema", "type", "table" or "index". */
MUST_CHECK bool created_object_add(Target *target, const char *kind, const char *schema, const char *name,
                                   GError **error);
MUST_CHECK bool created_object_forget(Target *target, const char *kind, const char *schema, const char *name,
                                      GError **error);
/* Whether that object is on record, for any source. Begins no transaction. */
MUST_CHECK bool created_object_exists(Target *target, const char *kind, const char *schema, const char *name,
                                      bool *has_created, GError **error);
