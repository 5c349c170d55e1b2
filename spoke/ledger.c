#include "spoke/ledger.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"
#include "proto/message.h"
#include "spoke/apply_settings.sql.h"
#include "spoke/ledger_schema.sql.h"
#include "spoke/owners.h"
#include "spoke/rights.h"

#define FENCE_TAG UINT64_MAX
#define RULES_TAG (UINT64_MAX - 1)
#define TIME_OF(microseconds) "timestamptz 'epoch' + " microseconds "::int8 * interval '1 microsecond'"
#define COPIES "(SELECT count(*) FROM trailhub.ledger_format)"
#define IS_REFRESHED "EXISTS (SELECT FROM pg_class WHERE oid = to_regclass('trailhub.restored') AND relispopulated)"

enum {
    LEDGER_FORMAT = 1
};

static bool ensure_schema(Ledger *ledger, GError **error)
{
    if (!own_schema_check(ledger->database, "", error)) {
        return false;
    }
    g_autofree char *creation = own_schema_sealed(LEDGER_SCHEMA_SQL);
    g_autoptr(PGresult) present =
        database_query(ledger->database, "SELECT to_regclass('trailhub.ledger_format')", NULL, error);

    if (present == NULL) {
        return database_hint_grant(ledger->database, "USAGE ON SCHEMA trailhub", error);
    }
    if (PQgetisnull(present, 0, 0) && !rights_check_schema(ledger->database, "trailhub", error)) {
        return false;
    }
    if (PQgetisnull(present, 0, 0) && !database_execute(ledger->database, creation, NULL, error)) {
        return error_prefix(error, "cannot make the schema trailhub on the target: ");
    }
    g_autoptr(PGresult) format =
        database_query(ledger->database, "SELECT max(version) FROM trailhub.ledger_format", NULL, error);
    if (format == NULL) {
        return database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
    }
    return PQgetisnull(format, 0, 0) || result_integer(format, 0, 0) == LEDGER_FORMAT ||
           error_set(error, ERROR_PROBLEM, "the target's schema trailhub has format %s, and this release reads %d",
                     PQgetvalue(format, 0, 0), LEDGER_FORMAT);
}

/* Sets `*copies` to how many ledgers have been put into this one, itself included. */
static bool check_restore_has_ended(Ledger *ledger, int64_t *copies, GError **error)
{
    g_autoptr(PGresult) refreshed = database_query(ledger->database, "SELECT WHERE " IS_REFRESHED, NULL, error);

    if (refreshed == NULL) {
        return false;
    }
    if (PQntuples(refreshed) > 0) {
        g_autoptr(PGresult) row =
            database_query(ledger->database,
                           "SELECT copies FROM trailhub.restored WHERE copies > 0 AND copies = " COPIES, NULL, error);
        if (row == NULL) {
            return database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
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
static bool await_after_restore(Ledger *ledger, const char *copies, GError **error)
{
    log_info(ledger->who, "loads the tables of %s afresh: a dump was restored over them", ledger->source);
    return ledger_await(ledger, NULL, error) &&
           ledger_write(ledger, "UPDATE trailhub.positions SET copies = $2 WHERE source = $1",
                        PARAMETERS(ledger->source, copies), error) &&
           ledger_commit_in_place(ledger, error);
}

static bool read_position(Ledger *ledger, const char *copies, bool *was_overlaid, GError **error)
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
            ledger->database,
            "INSERT INTO trailhub.positions (source, spoke, copies) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            PARAMETERS(ledger->source, ledger->spoke, copies), error)) {
        /* The insert has waited for any transaction that was updating the row. */
        row = database_query(ledger->database,
                             "SELECT spoke, epoch, sequence, lsn, (extract(epoch FROM committed_at) * 1000000)::int8, "
                             "copies <> $2 FROM trailhub.positions WHERE source = $1",
                             PARAMETERS(ledger->source, copies), error);
    }
    if (row == NULL || PQntuples(row) == 0) {
        return row != NULL ? error_set(error, ERROR_RETRY, "the position has just been deleted")
                           : database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
    }
    if (strcmp(PQgetvalue(row, 0, SPOKE), ledger->spoke) != 0) {
        error_set(error, ERROR_PROBLEM, "the target belongs to spoke %s", PQgetvalue(row, 0, SPOKE));
        return error_hint(error, "give each spoke a database of its own; if this one was renamed or copied, have its "
                                 "tables copied again, on the target: DELETE FROM trailhub.positions");
    }
    *was_overlaid = result_bool(row, 0, WAS_OVERLAID);
    ledger->position = (Position){(uint64_t)result_integer(row, 0, EPOCH),
                                  (uint64_t)result_integer(row, 0, SEQUENCE),
                                  result_lsn(row, 0, LSN),
                                  result_integer(row, 0, TIME),
                                  {0}};
    return true;
}

Ledger *ledger_open(const Dsn *dsn, const char *spoke, const char *source, Latch *latch, GError **error)
{
    g_autofree char *who = g_strconcat("spoke ", spoke, NULL);
    Database *database = database_connect(dsn, CONNECT_TARGET, who, latch, error);

    if (database == NULL) {
        return NULL;
    }
    g_autoptr(Ledger) ledger = g_new(Ledger, 1);
    *ledger = (Ledger){.spoke = spoke,
                       .source = source,
                       .who = g_steal_pointer(&who),
                       .database = database,
                       .source_dependencies = g_ptr_array_new_with_free_func(message_free),
                       .pipeline = pipeline_new(database)};
    bool is_superuser = false;
    if (!database_pin(database, APPLY_SETTINGS_SQL, error) || !owners_is_superuser(database, &is_superuser, error)) {
        return NULL;
    }
    ledger->checked_owners = is_superuser ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    return g_steal_pointer(&ledger);
}

bool ledger_enter(Ledger *ledger, GError **error)
{
    int64_t count = 0;
    bool was_overlaid = false;
    bool needs_load = false;

    if (!ensure_schema(ledger, error) || !check_restore_has_ended(ledger, &count, error)) {
        return false;
    }
    const Bigint copies = bigint((uint64_t)count);
    return read_position(ledger, copies.text, &was_overlaid, error) &&
           (!was_overlaid || await_after_restore(ledger, copies.text, error)) &&
           ledger_review_layouts(ledger, &needs_load, error);
}

void ledger_close(Ledger *ledger)
{
    pipeline_free(ledger->pipeline);
    database_close(ledger->database);
    g_clear_pointer(&ledger->checked_owners, g_hash_table_unref);
    g_ptr_array_unref(ledger->source_dependencies);
    g_free(ledger->who);
    g_free(ledger);
}

PGresult *ledger_query(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    return pipeline_drain(ledger->pipeline, error) != NULL ? database_query(ledger->database, sql, parameters, error)
                                                           : NULL;
}

bool ledger_execute(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = ledger_query(ledger, sql, parameters, error);
    return result != NULL;
}

bool ledger_begin(Ledger *ledger, GError **error)
{
    /* A replica does not check deferrable keys at all, and the source's rows are sure to fit them only at its commits.
     */
    const bool defers = !ledger->in_transaction && ledger->database->replica_role == NOT_REPLICA;

    if (!ledger->in_transaction && ledger->checked_owners != NULL) {
        g_hash_table_remove_all(ledger->checked_owners);
    }
    ledger->in_transaction = true;
    return pipeline_begin(ledger->pipeline, error) &&
           (!defers || pipeline_execute(ledger->pipeline, "SET CONSTRAINTS ALL DEFERRED", NULL, error));
}

bool ledger_begin_writing(Ledger *ledger, const GPtrArray *tables, GError **error)
{
    g_autoptr(GPtrArray) unchecked = g_ptr_array_new();

    if (!ledger_begin(ledger, error)) {
        return false;
    }
    for (guint i = 0; ledger->checked_owners != NULL && i < tables->len; i++) {
        if (g_hash_table_add(ledger->checked_owners, g_strdup(((const Pb__Table *)tables->pdata[i])->label))) {
            g_ptr_array_add(unchecked, tables->pdata[i]);
        }
    }
    return unchecked->len == 0 || owners_send_check(ledger->pipeline, unchecked, error);
}

/* A rule that is added to a live table may divert a change and still report its row. Adding one waits for our
 * transaction, so an answer just before the commit holds. */
static bool expect_no_rules(Ledger *ledger, GError **error)
{
    const Statement search = {
        .sql = "SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R') AND ev_type <> '1' AND ev_class IN "
               "(SELECT relation FROM trailhub.tables WHERE source = $1 AND state = 'live')",
        .parameter_count = 1,
        .values = &ledger->source,
        .rows = 0,
        .tag.sequence = RULES_TAG,
    };

    return pipeline_send(ledger->pipeline, &search, error);
}

/* Takes over `*failure`. */
static bool explain_failed_commit(const Ledger *ledger, GError **failure, GError **error)
{
    const uint64_t tag = pipeline_failed_tag(ledger->pipeline).sequence;

    if (tag == FENCE_TAG &&
        (error_is(*failure, ERROR_CONFLICT) || database_failed_with(ledger->database, UNDEFINED_TABLE))) {
        return error_set(error, ERROR_RETRY, "someone else has moved the target's position");
    }
    if (tag == RULES_TAG && error_is(*failure, ERROR_CONFLICT)) {
        error_set(error, ERROR_PROBLEM,
                  "a table on the target has gained a rule that fires for replicas, and could divert changes");
        return error_hint(error, "`trailhub check` names it, and gives the statement that fixes it");
    }
    return error_pass(error, failure);
}

bool ledger_commit(Ledger *ledger, const Position *position, GError **error)
{
    const Bigint numbers[] = {bigint(ledger->position.epoch), bigint(ledger->position.sequence),
                              bigint(position->epoch), bigint(position->sequence), bigint((uint64_t)position->time_us)};
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(position->lsn));
    const char *const values[] = {
        ledger->source, numbers[0].text, numbers[1].text, numbers[2].text, numbers[3].text, numbers[4].text, lsn};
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

    if (!ledger_begin(ledger, error) || !pipeline_send(ledger->pipeline, &fence, error) ||
        !expect_no_rules(ledger, error)) {
        return false;
    }
    if (pipeline_drain(ledger->pipeline, &failure) == NULL) {
        return explain_failed_commit(ledger, &failure, error);
    }
    if (!rights_check_live_tables(ledger->database, ledger->source, error) ||
        (ledger->layouts_are_due && !ledger_review_layouts(ledger, &needs_load, error))) {
        return false;
    }
    if (!ledger_execute(ledger, "COMMIT", NULL, error)) {
        error_prefix(error, "the commit of %s failed: ", lsn);
        return !error_is(*error, ERROR_RETRY) &&
               error_hint(error,
                          "mend the deferred constraint or trigger on the target, and the spoke goes on from here");
    }
    ledger->in_transaction = false;
    ledger->position = *position;
    return !needs_load || error_set(error, ERROR_RETRY, "a table has to be loaded again");
}

bool ledger_commit_in_place(Ledger *ledger, GError **error)
{
    const Position position = ledger->position;
    return ledger_commit(ledger, &position, error);
}

bool ledger_rollback(Ledger *ledger, GError **error)
{
    ledger->in_transaction = false;
    return ledger_execute(ledger, "ROLLBACK", NULL, error);
}

bool ledger_write(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    return ledger_begin(ledger, error) && pipeline_execute(ledger->pipeline, sql, parameters, error);
}

bool ledger_note_heartbeat(Ledger *ledger, const Heartbeat *heartbeat, GError **error)
{
#define TIMES TIME_OF("$2") ", " TIME_OF("$3") ", " TIME_OF("$4")
    const Mark *mark = &heartbeat->mark;

    ledger->layouts_are_due = ledger->layouts_are_due || heartbeat->committed_us != 0;
    return heartbeat->committed_us == 0 ||
           ledger_write(ledger,
                        "INSERT INTO trailhub.heartbeat VALUES ($1, " TIMES ", clock_timestamp()) "
                        "ON CONFLICT (source) DO UPDATE SET committed_at = excluded.committed_at, "
                        "captured_at = excluded.captured_at, routed_at = excluded.routed_at, "
                        "applied_at = excluded.applied_at",
                        PARAMETERS(ledger->source, bigint((uint64_t)heartbeat->committed_us).text,
                                   bigint((uint64_t)mark->captured_us).text, bigint((uint64_t)mark->routed_us).text),
                        error);
}
