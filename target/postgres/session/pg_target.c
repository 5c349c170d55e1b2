#include "target/postgres/session/pg_target.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/session/apply_settings.sql.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/state/state_schema.sql.h"
#include "target/postgres/table/privileges.h"

#define FENCE_TAG UINT64_MAX
#define RULES_TAG (UINT64_MAX - 1)
#define TIME_OF(microseconds) "timestamptz 'epoch' + " microseconds "::int8 * interval '1 microsecond'"
#define COPIES "(SELECT count(*) FROM trailhub.ledger_format)"
#define IS_REFRESHED "EXISTS (SELECT FROM pg_class WHERE oid = to_regclass('trailhub.restored') AND relispopulated)"

enum {
    STATE_FORMAT = 1
};

static bool ensure_schema(Target *target, GError **error)
{
    if (!trailhub_schema_check(target->database, "", error)) {
        return false;
    }
    g_autofree char *creation = trailhub_schema_sealed(STATE_SCHEMA_SQL);
    g_autoptr(PGresult) present =
        database_query(target->database, "SELECT to_regclass('trailhub.ledger_format')", NULL, error);

    if (present == NULL) {
        return database_hint_grant(target->database, "USAGE ON SCHEMA trailhub", error);
    }
    if (PQgetisnull(present, 0, 0) && !rights_check_schema(target->database, "trailhub", error)) {
        return false;
    }
    if (PQgetisnull(present, 0, 0) && !database_execute(target->database, creation, NULL, error)) {
        return error_prefix(error, "cannot make the schema trailhub on the target: ");
    }
    g_autoptr(PGresult) format =
        database_query(target->database, "SELECT max(version) FROM trailhub.ledger_format", NULL, error);
    if (format == NULL) {
        return database_hint_grant(target->database, STATE_PRIVILEGES, error);
    }
    return PQgetisnull(format, 0, 0) || result_integer(format, 0, 0) == STATE_FORMAT ||
           error_set(error, ERROR_PROBLEM, "the target's schema trailhub has format %s, and this release reads %d",
                     PQgetvalue(format, 0, 0), STATE_FORMAT);
}

/* Sets `*copies` to how many ledgers have been put into this one, itself included. */
static bool check_restore_has_ended(Target *target, int64_t *copies, GError **error)
{
    g_autoptr(PGresult) refreshed = database_query(target->database, "SELECT WHERE " IS_REFRESHED, NULL, error);

    if (refreshed == NULL) {
        return false;
    }
    if (PQntuples(refreshed) > 0) {
        g_autoptr(PGresult) row =
            database_query(target->database,
                           "SELECT copies FROM trailhub.restored WHERE copies > 0 AND copies = " COPIES, NULL, error);
        if (row == NULL) {
            return database_hint_grant(target->database, STATE_PRIVILEGES, error);
        }
        if (PQntuples(row) > 0) {
            *copies = result_integer(row, 0, 0);
            return true;
        }
    }
    error_set(error, ERROR_PROBLEM, "a dump is being restored into the target");
    error_hint(error, "the spoke goes on once that has ended; if it broke off, restore it again");
    return error_hint(error, "if the dump had no data, run on the target: DROP SCHEMA trailhub CASCADE");
}

/* A dump that is restored over a ledger has added its rows to those that were loaded. */
static bool await_after_restore(Target *target, const char *copies, GError **error)
{
    log_info(target->who, "loads the tables of %s afresh: a dump was restored over them", target->source);
    return stored_table_request_load(target, NULL, error) &&
           pg_write(target, "UPDATE trailhub.positions SET copies = $2 WHERE source = $1",
                    PARAMETERS(target->source, copies), error) &&
           target_commit_in_place(target, error);
}

static bool read_position(Target *target, const char *copies, bool *was_overlaid, GError **error)
{
    enum {
        SPOKE,
        EPOCH,
        SEQUENCE,
        LSN,
        TIME,
        WAS_OVERLAID
    };
    g_autoptr(PGresult) row = NULL;

    if (database_execute(
            target->database,
            "INSERT INTO trailhub.positions (source, spoke, copies) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            PARAMETERS(target->source, target->spoke, copies), error)) {
        /* The insert has waited for any transaction that was updating the row. */
        row = database_query(target->database,
                             "SELECT spoke, epoch, sequence, lsn, (extract(epoch FROM committed_at) * 1000000)::int8, "
                             "copies <> $2 FROM trailhub.positions WHERE source = $1",
                             PARAMETERS(target->source, copies), error);
    }
    if (row == NULL || PQntuples(row) == 0) {
        return row != NULL ? error_set(error, ERROR_RETRY, "the position has just been deleted")
                           : database_hint_grant(target->database, STATE_PRIVILEGES, error);
    }
    if (strcmp(PQgetvalue(row, 0, SPOKE), target->spoke) != 0) {
        error_set(error, ERROR_PROBLEM, "the target belongs to spoke %s", PQgetvalue(row, 0, SPOKE));
        return error_hint(error, "give each spoke a database of its own; if this one was renamed or copied, have its "
                                 "tables copied again, on the target: DELETE FROM trailhub.positions");
    }
    *was_overlaid = result_bool(row, 0, WAS_OVERLAID);
    target->position = (Position){(uint64_t)result_integer(row, 0, EPOCH),
                                  (uint64_t)result_integer(row, 0, SEQUENCE),
                                  result_lsn(row, 0, LSN),
                                  result_integer(row, 0, TIME),
                                  {0}};
    return true;
}

Target *pg_open(const Dsn *dsn, const char *spoke, const char *source, Latch *latch, GError **error)
{
    g_autofree char *who = g_strconcat("spoke ", spoke, NULL);
    Database *database = database_connect(dsn, CONNECT_TARGET, who, latch, error);

    if (database == NULL) {
        return NULL;
    }
    g_autoptr(Target) target = g_new(Target, 1);
    *target = (Target){.spoke = spoke,
                       .source = source,
                       .who = g_steal_pointer(&who),
                       .database = database,
                       .source_dependencies = g_ptr_array_new_with_free_func(message_free),
                       .pipeline = pipeline_new(database)};
    bool is_superuser = false;
    if (!database_pin(database, APPLY_SETTINGS_SQL, error) || !owners_is_superuser(database, &is_superuser, error)) {
        return NULL;
    }
    target->checked_owners = is_superuser ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    return g_steal_pointer(&target);
}

bool pg_enter(Target *target, GError **error)
{
    int64_t count = 0;
    bool was_overlaid = false;
    bool needs_load = false;

    if (!ensure_schema(target, error) || !check_restore_has_ended(target, &count, error)) {
        return false;
    }
    const Bigint copies = bigint((uint64_t)count);
    return read_position(target, copies.text, &was_overlaid, error) &&
           (!was_overlaid || await_after_restore(target, copies.text, error)) &&
           drift_check(target, &needs_load, error);
}

void pg_close(Target *target)
{
    pipeline_free(target->pipeline);
    database_close(target->database);
    g_clear_pointer(&target->checked_owners, g_hash_table_unref);
    g_ptr_array_unref(target->source_dependencies);
    g_free(target->who);
    g_free(target);
}

PGresult *pg_query(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    return pipeline_drain(target->pipeline, error) != NULL ? database_query(target->database, sql, parameters, error)
                                                           : NULL;
}

bool pg_execute(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = pg_query(target, sql, parameters, error);
    return result != NULL;
}

bool pg_begin(Target *target, GError **error)
{
    /* A replica does not check deferrable keys at all, and the source's rows are sure to fit them only at its commits.
     */
    const bool defers = !target->in_transaction && target->database->replica_role == NOT_REPLICA;

    if (!target->in_transaction && target->checked_owners != NULL) {
        g_hash_table_remove_all(target->checked_owners);
    }
    target->in_transaction = true;
    return pipeline_begin(target->pipeline, error) &&
           (!defers || pipeline_execute(target->pipeline, "SET CONSTRAINTS ALL DEFERRED", NULL, error));
}

bool pg_begin_writing(Target *target, const GPtrArray *tables, GError **error)
{
    g_autoptr(GPtrArray) unchecked = g_ptr_array_new();

    if (!pg_begin(target, error)) {
        return false;
    }
    for (guint i = 0; target->checked_owners != NULL && i < tables->len; i++) {
        if (g_hash_table_add(target->checked_owners, g_strdup(((const Pb__Table *)tables->pdata[i])->label))) {
            g_ptr_array_add(unchecked, tables->pdata[i]);
        }
    }
    return unchecked->len == 0 || owners_send_check(target->pipeline, unchecked, error);
}

/* A rule that is added to a live table may divert a change and still report its row. Adding one waits for our
 * transaction, so an answer just before the commit holds. */
static bool expect_no_rules(Target *target, GError **error)
{
    const Statement search = {
        .sql = "SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R') AND ev_type <> '1' AND ev_class IN "
               "(SELECT relation FROM trailhub.tables WHERE source = $1 AND state = 'live')",
        .parameter_count = 1,
        .values = &target->source,
        .rows = 0,
        .tag.sequence = RULES_TAG,
    };

    return pipeline_send(target->pipeline, &search, error);
}

/* Takes over `*failure`. */
static bool explain_failed_commit(const Target *target, GError **failure, GError **error)
{
    const uint64_t tag = pipeline_failed_tag(target->pipeline).sequence;

    if (tag == FENCE_TAG &&
        (error_is(*failure, ERROR_CONFLICT) || database_failed_with(target->database, UNDEFINED_TABLE))) {
        return error_set(error, ERROR_RETRY, "someone else has moved the target's position");
    }
    if (tag == RULES_TAG && error_is(*failure, ERROR_CONFLICT)) {
        error_set(error, ERROR_PROBLEM,
                  "a table on the target has gained a rule that fires for replicas, and could divert changes");
        return error_hint(error, "`trailhub check` names it, and gives the statement that fixes it");
    }
    return error_pass(error, failure);
}

bool pg_commit(Target *target, const Position *position, GError **error)
{
    const Bigint numbers[] = {bigint(target->position.epoch), bigint(target->position.sequence),
                              bigint(position->epoch), bigint(position->sequence), bigint((uint64_t)position->time_us)};
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(position->lsn));
    const char *const values[] = {
        target->source, numbers[0].text, numbers[1].text, numbers[2].text, numbers[3].text, numbers[4].text, lsn};
    const Statement fence = {
        .sql = "UPDATE trailhub.positions SET epoch = $4, sequence = $5, lsn = $7, "
               "committed_at = " TIME_OF("$6") " WHERE source = $1 AND epoch = $2 AND sequence = $3 "
                                               "AND copies = " COPIES " AND " IS_REFRESHED,
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "UPDATE of trailhub.positions",
        .tag.sequence = FENCE_TAG,
    };
    g_autoptr(GError) failure = NULL;
    bool needs_load = false;

    if (!pg_begin(target, error) || !pipeline_send(target->pipeline, &fence, error) ||
        !expect_no_rules(target, error)) {
        return false;
    }
    if (pipeline_drain(target->pipeline, &failure) == NULL) {
        return explain_failed_commit(target, &failure, error);
    }
    if (!rights_check_live_tables(target->database, target->source, error) ||
        (target->drift_check_is_due && !drift_check(target, &needs_load, error))) {
        return false;
    }
    if (!pg_execute(target, "COMMIT", NULL, error)) {
        error_prefix(error, "the commit of %s failed: ", lsn);
        return !error_is(*error, ERROR_RETRY) &&
               error_hint(error,
                          "mend the deferred constraint or trigger on the target, and the spoke goes on from here");
    }
    target->in_transaction = false;
    target->position = *position;
    return !needs_load || error_set(error, ERROR_RETRY, "a table has to be loaded again");
}

bool target_commit_in_place(Target *target, GError **error)
{
    const Position position = target->position;
    return pg_commit(target, &position, error);
}

bool pg_rollback(Target *target, GError **error)
{
    target->in_transaction = false;
    return pg_execute(target, "ROLLBACK", NULL, error);
}

bool pg_write(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    return pg_begin(target, error) && pipeline_execute(target->pipeline, sql, parameters, error);
}

bool pg_note_heartbeat(Target *target, const Heartbeat *heartbeat, GError **error)
{
#define TIMES TIME_OF("$2") ", " TIME_OF("$3") ", " TIME_OF("$4")
    const Mark *mark = &heartbeat->mark;

    target->drift_check_is_due = target->drift_check_is_due || heartbeat->committed_us != 0;
    return heartbeat->committed_us == 0 ||
           pg_write(target,
                    "INSERT INTO trailhub.heartbeat VALUES ($1, " TIMES ", clock_timestamp()) "
                    "ON CONFLICT (source) DO UPDATE SET committed_at = excluded.committed_at, "
                    "captured_at = excluded.captured_at, routed_at = excluded.routed_at, "
                    "applied_at = excluded.applied_at",
                    PARAMETERS(target->source, bigint((uint64_t)heartbeat->committed_us).text,
                               bigint((uint64_t)mark->captured_us).text, bigint((uint64_t)mark->routed_us).text),
                    error);
}
