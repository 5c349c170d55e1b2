#include "target/postgres/driver.h"

#include "target/postgres/alter_table.h"
#include "target/postgres/compare_table.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/rename_table.h"
#include "target/postgres/ddl/sequences.h"
#include "target/postgres/ddl/site_replica_identity.h"
#include "target/postgres/feed_table.h"
#include "target/postgres/load_table.h"
#include "target/postgres/scan_table.h"
#include "target/postgres/state/drift_check.h"
#include "target/postgres/state/origin.h"
#include "target/postgres/state/position.h"
#include "target/postgres/state/stored_discards.h"
#include "target/postgres/state/stored_feed.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/describe.h"
#include "target/postgres/table/local_rows.h"
#include "target/postgres/table/privileges.h"
#include "target/postgres/types/type_cache.h"
#include "target/postgres/write/batch_sql.h"
#include "target/postgres/write/write_batch.h"

static void close_target(Target *target, CloseMode mode)
{
    g_clear_pointer(&pg_target(target)->type_cache, type_cache_free);
    g_clear_pointer(&pg_target(target)->batch_sql, batch_sql_free);
    pg_close(target, mode);
}

static bool roll_back(Target *target, GError **error)
{
    const bool was_open = target->in_transaction;

    target->in_transaction = false;
    return !was_open || pg_execute(target, "ROLLBACK", NULL, error);
}

static bool savepoint(Target *target, SavepointAction action, GError **error)
{
    if (action != SAVEPOINT_ROLL_BACK) {
        return pg_write(target, action == SAVEPOINT_SET ? "SAVEPOINT change" : "RELEASE change", NULL, error);
    }
    return pipeline_recover(pg_target(target)->pipeline, error) &&
           pg_execute(target, "ROLLBACK TO change; RELEASE change", NULL, error);
}

static bool wait_for_writes(Target *target, GError **error)
{
    return pg_wait(target, error) != NULL;
}

static bool check_idle(Target *target, GError **error)
{
    if (!target->in_transaction) {
        return database_check_idle(pg_database(target), error);
    }
    g_autoptr(PGresult) waiting =
        pg_query(target, "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))",
                 NULL, error);
    return waiting != NULL && (PQntuples(waiting) == 0 ||
                               error_set(error, ERROR_CONFLICT, "a batch that waits to commit blocks another session"));
}

static TargetFailure last_failure(const Target *target)
{
    const PgTarget *pg = (const PgTarget *)target;
    const StatementTag tag = pipeline_failed_tag(pg->pipeline);

    return (TargetFailure){.sqlstate = pg->database->sqlstate,
                           .change = tag.sequence < RULES_TAG ? (ChangeId){tag.sequence, tag.table, tag.is_guarded}
                                                              : (ChangeId){0},
                           .is_aborted = PQtransactionStatus(pg->database->connection) == PQTRANS_INERROR,
                           .may_lack_object = object_names_may_be_unknown(target),
                           .may_lack_replica_identity = site_replica_identity_may_be_missing(target)};
}

static bool check_creatable(Database *database, const GPtrArray *tables, const GPtrArray *found, GError **error)
{
    g_autoptr(GHashTable) schemas = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) missing = relation_find_missing(tables, found);

    for (guint i = 0; i < missing->len; i++) {
        char *schema = ((const Pb__Table *)missing->pdata[i])->schema;
        if (g_hash_table_add(schemas, schema) && !privileges_check_schema(database, schema, error)) {
            return false;
        }
    }
    return true;
}

static bool describe(Target *target, const GPtrArray *tables, DescribeMode mode, GPtrArray *found, GError **error)
{
    Database *database = pg_wait(target, error);
    GPtrArray *relations = database != NULL ? relation_describe_all(database, tables, error) : NULL;

    if (relations == NULL) {
        return false;
    }
    const bool ok = relation_check_all(database, relations, error) &&
                    (mode == DESCRIBE_EXISTING || check_creatable(database, tables, relations, error));
    g_ptr_array_extend_and_steal(found, relations);
    return ok;
}

static bool has_local_rows(Target *target, const TargetTable *target_table, bool *has_rows, GError **error)
{
    Database *database = pg_wait(target, error);

    return (database != NULL && local_rows_exist(database, pg_relation(target_table), has_rows, error)) ||
           error_prefix(error, "reading %s on the target: ", target_table->table->label);
}

static bool add_replica_identities(Target *target, const Pb__Plan *plan, bool is_required, GError **error)
{
    return site_replica_identity_add(target, (const Pb__Table *const *)plan->tables, plan->n_tables,
                                     is_required ? IDENTITY_REQUIRED : IDENTITY_IF_POSSIBLE, error);
}

static bool advance_sequences(Target *target, const Pb__Sequences *sequences, GError **problem, GError **error)
{
    return sequences_advance(target, sequences->sequences, sequences->n_sequences, SEQUENCES_OF_SOURCE, problem, error);
}

static const TableStateDriver STATE_DRIVER = {
    .table_prefix = "trailhub.",
    .read_tables = stored_tables_read,
    .set_table = stored_table_set,
    .request_load = stored_table_request_load,
    .request_whole_load = stored_table_request_whole_load,
    .retire = stored_table_retire,
    .mark_diverged = stored_table_add_discards,
    .mark_equal = stored_table_mark_equal,
    .expect_dependencies = drift_check_expect_dependencies,
};

static const FeedDriver FEED_DRIVER = {
    .read_position = stored_feed_read_position,
    .read_history = stored_feed_read_history,
    .write_position = stored_feed_write_position,
    .read_states = stored_feed_read_states,
    .write_state = stored_feed_write_state,
    .count_discards = stored_feed_count_discards,
    .read_table = feed_table_read,
    .find_missing = feed_table_find_missing,
    .create_table = feed_table_create,
    .add_column = feed_table_add_column,
};

const TargetDriver POSTGRES_DRIVER = {
    .open = pg_open,
    .close = close_target,
    .read_position = position_read,
    .begin = pg_begin,
    .commit = position_commit,
    .rollback = roll_back,
    .savepoint = savepoint,
    .wait = wait_for_writes,
    .check_idle = check_idle,
    .failure = last_failure,
    .describe = describe,
    .check_row = relation_check_row,
    .apply = write_batch,
    .truncate = write_truncate,
    .takes_conditions = true,
    .takes_workers = true,
    .scan = scan_table,
    .scan_columns = scan_table_columns,
    .has_local_rows = has_local_rows,
    .load = load_table,
    .end_load = load_end,
    .compare = compare_table,
    .alter = alter_table_live,
    .rename = rename_tables,
    .adopt = load_adopt_table,
    .add_replica_identities = add_replica_identities,
    .advance_sequences = advance_sequences,
    .state = &STATE_DRIVER,
    .discards = &POSTGRES_DISCARDS,
    .origin = &POSTGRES_ORIGIN,
    .feed = &FEED_DRIVER,
};
