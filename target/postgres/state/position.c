#include "target/postgres/state/position.h"

#include "base/text.h"
#include "plan/load_reason.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/quote.h"
#include "target/postgres/state/drift_check.h"
#include "target/postgres/state/restore_guard.h"
#include "target/postgres/state/state_schema.sql.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/privileges.h"
#include "target/state_errors.h"

#define TIME_OF(microseconds) "timestamptz 'epoch' + " microseconds "::int8 * interval '1 microsecond'"
#define COPIES "(SELECT count(*) FROM trailhub.ledger_format)"
#define IS_REFRESHED "EXISTS (SELECT FROM pg_class WHERE oid = to_regclass('trailhub.restored') AND relispopulated)"

enum {
    STATE_FORMAT = 1
};

static bool ensure_schema(Target *target, GError **error)
{
    if (!trailhub_schema_check(pg_database(target), "", error)) {
        return false;
    }
    g_autofree char *creation = trailhub_schema_sealed(STATE_SCHEMA_SQL);
    g_autoptr(PGresult) present =
        database_query(pg_database(target), "SELECT to_regclass('trailhub.ledger_format')", NULL, error);

    if (present == NULL) {
        return database_hint_grant(pg_database(target), "USAGE ON SCHEMA trailhub", error);
    }
    if (PQgetisnull(present, 0, 0) && !privileges_check_schema(pg_database(target), "trailhub", error)) {
        return false;
    }
    if (PQgetisnull(present, 0, 0) && !database_execute(pg_database(target), creation, NULL, error)) {
        return error_prefix(error, "cannot make the schema trailhub on the target: ");
    }
    g_autoptr(PGresult) format =
        database_query(pg_database(target), "SELECT max(version) FROM trailhub.ledger_format", NULL, error);
    if (format == NULL) {
        return database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
    }
    return PQgetisnull(format, 0, 0) || result_integer(format, 0, 0) == STATE_FORMAT ||
           error_set(error, ERROR_PROBLEM, "the target's schema trailhub has format %s, and this release reads %d",
                     PQgetvalue(format, 0, 0), STATE_FORMAT);
}

/* Sets `*copies` to 1, plus the number of dumps that were restored over the target state. */
static bool check_restore_has_ended(Target *target, int64_t *copies, GError **error)
{
    g_autoptr(PGresult) refreshed = database_query(pg_database(target), "SELECT WHERE " IS_REFRESHED, NULL, error);

    if (refreshed == NULL) {
        return false;
    }
    if (PQntuples(refreshed) > 0) {
        g_autoptr(PGresult) row =
            database_query(pg_database(target),
                           "SELECT copies FROM trailhub.restored WHERE copies > 0 AND copies = " COPIES, NULL, error);
        if (row == NULL) {
            return database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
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

/* The dump has added its rows to those that the spoke had copied. */
static bool request_loads(Target *target, const char *copies, GError **error)
{
    g_autofree char *tables = g_strconcat("the tables of ", target->source, NULL);

    load_reason_log(target->who, tables, PB__LOAD_REASON__TARGET_RESTORED, NULL);
    return stored_table_request_load(target, NULL, error) &&
           pg_write(target, "UPDATE trailhub.positions SET copies = $2 WHERE source = $1",
                    PARAMETERS(target->source, copies), error) &&
           target_commit_in_place(target, error);
}

static bool read_position(Target *target, const char *copies, bool *was_restored, GError **error)
{
    enum {
        SPOKE,
        EPOCH,
        SEQUENCE,
        LSN,
        TIME,
        WAS_RESTORED
    };
    g_autoptr(PGresult) row = NULL;

    if (database_execute(
            pg_database(target),
            "INSERT INTO trailhub.positions (source, spoke, copies) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            PARAMETERS(target->source, target->options->spoke, copies), error)) {
        /* The INSERT has waited for any transaction that was updating the row. */
        row = database_query(pg_database(target),
                             "SELECT coalesce((SELECT min(spoke) FROM trailhub.positions WHERE spoke = '" DETACHED_SPOKE
                             "'), spoke), "
                             "epoch, sequence, lsn, (extract(epoch FROM committed_at) * 1000000)::int8, "
                             "copies <> $2 FROM trailhub.positions WHERE source = $1",
                             PARAMETERS(target->source, copies), error);
    }
    if (row == NULL || PQntuples(row) == 0) {
        return row != NULL ? state_error_deleted(error)
                           : database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
    }
    if (strcmp(PQgetvalue(row, 0, SPOKE), target->options->spoke) != 0) {
        return state_error_other_spoke(target, PQgetvalue(row, 0, SPOKE), error);
    }
    *was_restored = result_bool(row, 0, WAS_RESTORED);
    target->position = (Position){(uint64_t)result_integer(row, 0, EPOCH),
                                  (uint64_t)result_integer(row, 0, SEQUENCE),
                                  result_lsn(row, 0, LSN),
                                  result_integer(row, 0, TIME),
                                  {0}};
    return true;
}

bool position_read(Target *target, GError **error)
{
    int64_t count = 0;
    bool was_restored = false;
    bool needs_load = false;

    restore_guard_attach(target);
    pg_target(target)->drift_check_is_due = true;
    if (!ensure_schema(target, error) || !check_restore_has_ended(target, &count, error)) {
        return false;
    }
    const Bigint copies = bigint((uint64_t)count);
    return read_position(target, copies.text, &was_restored, error) &&
           (!was_restored || request_loads(target, copies.text, error)) && drift_check(target, &needs_load, error);
}

static bool write_heartbeat(Target *target, const Heartbeat *heartbeat, GError **error)
{
#define TIMES TIME_OF("$2") ", " TIME_OF("$3") ", " TIME_OF("$4")
    const Mark *mark = &heartbeat->mark;

    pg_target(target)->drift_check_is_due = true;
    return pg_write(target,
                    "INSERT INTO trailhub.heartbeat VALUES ($1, " TIMES ", clock_timestamp()) "
                    "ON CONFLICT (source) DO UPDATE SET committed_at = excluded.committed_at, "
                    "captured_at = excluded.captured_at, routed_at = excluded.routed_at, "
                    "applied_at = excluded.applied_at",
                    PARAMETERS(target->source, bigint((uint64_t)heartbeat->committed_us).text,
                               bigint((uint64_t)mark->captured_us).text, bigint((uint64_t)mark->routed_us).text),
                    error);
}

/* A rule that is added to a live table may divert a change, and still report a row as written. Adding one waits for our
 * transaction, so a check just before the commit is reliable. */
static bool expect_no_rules(Target *target, GError **error)
{
    const Statement search = {
        .sql = "SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R') AND ev_type <> '1' AND EXISTS "
               "(SELECT FROM trailhub.tables WHERE relation = ev_class AND source = $1 AND state = 'live' OFFSET 0)",
        .parameter_count = 1,
        .values = &target->source,
        .rows = 0,
        .tag.sequence = RULES_TAG,
    };

    return pipeline_send(pg_target(target)->pipeline, &search, error);
}

/* Takes over `*failure`. */
static bool explain_failed_commit(Target *target, GError **failure, GError **error)
{
    const uint64_t tag = pipeline_failed_tag(pg_target(target)->pipeline).sequence;

    if (tag == POSITION_TAG &&
        (error_is(*failure, ERROR_CONFLICT) || database_failed_with(pg_database(target), UNDEFINED_TABLE))) {
        return state_error_moved(error);
    }
    if (tag == RULES_TAG && error_is(*failure, ERROR_CONFLICT)) {
        error_set(error, ERROR_PROBLEM,
                  "a table on the target has gained a rule that fires for replicas, and could divert changes");
        return error_hint(error, "`trailhub check` names it, and gives the statement that fixes it");
    }
    return error_pass(error, failure);
}

bool position_commit(Target *target, const Position *position, const Heartbeat *heartbeat, GError **error)
{
    const Bigint numbers[] = {bigint(target->position.epoch), bigint(target->position.sequence),
                              bigint(position->epoch), bigint(position->sequence), bigint((uint64_t)position->time_us)};
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(position->lsn));
    const char *const values[] = {
        target->source, numbers[0].text, numbers[1].text, numbers[2].text, numbers[3].text, numbers[4].text, lsn};
    const Statement update = {
        .sql = "UPDATE trailhub.positions SET epoch = $4, sequence = $5, lsn = $7, "
               "committed_at = " TIME_OF("$6") " WHERE source = $1 AND epoch = $2 AND sequence = $3 "
                                               "AND copies = " COPIES " AND " IS_REFRESHED,
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "UPDATE of trailhub.positions",
        .tag.sequence = POSITION_TAG,
    };
    g_autoptr(GError) failure = NULL;
    bool needs_load = false;

    if ((heartbeat != NULL && heartbeat->committed_us != 0 && !write_heartbeat(target, heartbeat, error)) ||
        !pg_send(target, &update, error) || !expect_no_rules(target, error)) {
        return false;
    }
    if (pg_wait(target, &failure) == NULL) {
        return explain_failed_commit(target, &failure, error);
    }
    if (!privileges_check_live_tables(pg_database(target), target->source, error) ||
        !drift_check(target, &needs_load, error)) {
        return false;
    }
    if (!pg_execute(target, "COMMIT", NULL, error)) {
        error_prefix(error, "the commit of %s failed: ", lsn);
        return !error_is(*error, ERROR_RETRY) &&
               error_hint(error,
                          "fix the deferred constraint or trigger on the target, and the spoke goes on from here");
    }
    target->in_transaction = false;
    target->position = *position;
    return !needs_load || error_set(error, ERROR_RETRY, "a table needs to be copied again");
}
