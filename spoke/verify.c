#include "spoke/verify.h"

#include "base/log.h"
#include "plan/generated_columns.h"
#include "proto/message.h"
#include "spoke/table_diff.h"
#include "spoke/table_reconcile.h"
#include "target/error_hints.h"

#include <inttypes.h>

/* The result must fit into one frame. */
enum {
    SAMPLE_KEYS = 10,
    SAMPLED_TABLES = 100,
    PROBLEM_BYTES = 1000
};

typedef struct {
    TableStates *states;
    Target *target;
    bool repairs;
    Pb__TableComparison **results; /* for each table of the plan; NULL until it is finished */
    unsigned sampled_tables;

    /* The table that the snapshot is at. */
    KeptTable table;
    Pb__Table *row_format;
    Pb__TableComparison *result; /* NULL once it is in `results`; the table's further records are then skipped */
    TableDiff *diff;
    RowSink *sink; /* for rows that the hub has had no room to keep */
    Change change;
} Verifier;

static void forget_table(Verifier *verifier)
{
    g_clear_pointer(&verifier->sink, row_sink_free);
    g_clear_pointer(&verifier->diff, table_diff_free);
    g_clear_pointer(&verifier->row_format, message_free);
    g_clear_pointer(&verifier->result, message_free);
}

static void open_result(Verifier *verifier)
{
    message_free(verifier->result);
    verifier->result = MESSAGE_NEW(table_comparison);
    verifier->result->table = g_strdup(table_source(table_states_table(verifier->states, verifier->table.index)).label);
}

/* `problem` may be NULL. */
static void close_result(Verifier *verifier, const char *problem)
{
    Pb__TableComparison *result = g_steal_pointer(&verifier->result);
    const GPtrArray *uncompared = verifier->diff != NULL ? table_diff_target_table(verifier->diff)->uncompared : NULL;

    for (guint i = 0; uncompared != NULL && i < uncompared->len; i++) {
        MESSAGE_APPEND(result, left_out, g_strdup(uncompared->pdata[i]));
    }
    message_take_text(&result->problem, g_strndup(problem, PROBLEM_BYTES));
    verifier->sampled_tables += comparison_different_rows(result) > 0;
    message_free(verifier->results[verifier->table.index]);
    verifier->results[verifier->table.index] = result;
    forget_table(verifier);
}

static bool roll_back(Verifier *verifier, GError **error)
{
    if (verifier->sink != NULL) {
        verifier->sink->abort(verifier->sink);
        g_clear_pointer(&verifier->sink, row_sink_free);
    }
    return verifier->target->driver->rollback(verifier->target, error);
}

/* One table's failure does not affect the others, unless the connection is lost. */
static bool fail_table(Verifier *verifier, GError **failure, GError **error)
{
    if (!failure_is_of_table(*failure)) {
        return error_pass(error, failure);
    }
    if (verifier->diff != NULL && verifier->states->entries[verifier->table.index].state != TABLE_LIVE) {
        error_hint(failure, "it is copied again instead, and `trailhub wait` waits for that");
    }
    const bool ok = roll_back(verifier, error);
    close_result(verifier, (*failure)->message);
    return ok;
}

/* A table that needed a load is compared only for a repair. It now equals the snapshot, and so is live again. */
static bool commit_table(Verifier *verifier, GError **error)
{
    TableStates *states = verifier->states;
    const uint32_t index = verifier->table.index;
    const Pb__TableComparison *result = verifier->result;
    const bool is_equal = result->is_repaired || comparison_different_rows(result) == 0;

    if (result->is_repaired) {
        log_info(verifier->target->who, "repairs %" PRIu64 " rows of %s", comparison_different_rows(result),
                 result->table);
    }
    close_result(verifier, NULL);
    return (!is_equal || table_states_mark_equal(states, index, error)) &&
           (states->entries[index].state == TABLE_LIVE || table_states_set(states, index, TABLE_LIVE, error)) &&
           target_commit_in_place(verifier->target, error);
}

static bool scan_table(Verifier *verifier, GError **error)
{
    const TableEntry *entry = &verifier->states->entries[verifier->table.index];
    g_autoptr(GError) failure = NULL;

    if (entry->state != TABLE_LIVE &&
        !(verifier->repairs && reconcile_needs_only_rows(verifier->states, verifier->table.index))) {
        verifier->result->needs_load = true;
        return error_set(error, ERROR_PROBLEM, "it needs to be copied");
    }
    verifier->diff = table_diff_new(&verifier->table, error);
    if (verifier->diff == NULL) {
        return false;
    }
    if (entry->is_diverged && table_diff_target_table(verifier->diff)->has_uncompared_inputs) {
        g_autofree char *resync = resync_command(verifier->target->options->spoke, verifier->row_format);

        g_clear_pointer(&verifier->diff, table_diff_free);
        error_set(error, ERROR_PROBLEM, "its discards may concern a column that cannot be compared");
        return error_hint(error, "%s", resync);
    }
    /* A value that the source's encoding lacks fails the scan. Comparing all rows then finds it. */
    return (table_diff_scan(verifier->diff, &failure) || error_is(failure, ERROR_CONFLICT) ||
            error_pass(error, &failure)) &&
           roll_back(verifier, error);
}

static bool start_table(Verifier *verifier, const Record *record, GError **error)
{
    const Pb__Table *table = table_states_table(verifier->states, record->table);
    g_autoptr(GError) failure = NULL;

    verifier->table.index = record->table;
    verifier->table.row_format = verifier->row_format = table_with_appended(table);
    open_result(verifier);
    return scan_table(verifier, &failure) || fail_table(verifier, &failure, error);
}

static CompareRequest compare_request(const Verifier *verifier)
{
    return (CompareRequest){verifier->result, verifier->sampled_tables < SAMPLED_TABLES ? SAMPLE_KEYS : 0,
                            .repairs = verifier->repairs};
}

static bool compare_kept_rows(Verifier *verifier, const Pb__KeptRows *kept, GError **error)
{
    g_autoptr(GError) failure = NULL;
    DifferentRows found = DIFFERENT_NONE;

    if (table_diff_search(verifier->diff, kept, &found, &failure) &&
        table_diff_compare(verifier->diff, compare_request(verifier), &failure)) {
        return true;
    }
    if (!table_diff_has_missed_rows(verifier->diff)) {
        return error_pass(error, &failure);
    }
    open_result(verifier);
    return roll_back(verifier, error) && table_diff_compare(verifier->diff, compare_request(verifier), error);
}

static bool open_sink(Verifier *verifier, GError **error)
{
    const CompareRequest request = compare_request(verifier);

    verifier->sink =
        verifier->target->driver->compare(verifier->target, table_diff_target_table(verifier->diff), &request, error);
    return verifier->sink != NULL && row_queries_fetch_all(&verifier->table, verifier->sink, error);
}

static bool take_kept_rows(Verifier *verifier, const Record *record, GError **error)
{
    g_autoptr(Pb__KeptRows) kept = kept_rows_read(record, error);
    g_autoptr(GError) failure = NULL;

    if (kept == NULL) {
        return false;
    }
    if (kept->has_more ? !open_sink(verifier, &failure) : !compare_kept_rows(verifier, kept, &failure)) {
        return fail_table(verifier, &failure, error);
    }
    return kept->has_more || commit_table(verifier, error);
}

static bool take_row(Verifier *verifier, const Record *record, GError **error)
{
    g_autoptr(GError) failure = NULL;

    return (record_read_change(record, verifier->row_format, &verifier->change, &failure) &&
            verifier->sink->add(verifier->sink, verifier->change.new_row, &failure)) ||
           fail_table(verifier, &failure, error);
}

static bool finish_table(Verifier *verifier, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (verifier->sink == NULL) {
        return verifier->result == NULL || error_set(error, ERROR_CORRUPT, "a snapshot lacks the rows of a table");
    }
    const bool is_finished = verifier->sink->finish(verifier->sink, &failure);
    g_clear_pointer(&verifier->sink, row_sink_free);
    return is_finished ? commit_table(verifier, error) : fail_table(verifier, &failure, error);
}

/* Capture could not read the table, or not to its end. */
static bool abort_table(Verifier *verifier, const Record *record, GError **error)
{
    g_autofree char *cause = record_read_text(record);

    if (verifier->table.index != record->table) {
        if (!finish_table(verifier, error)) {
            return false;
        }
        verifier->table.index = record->table;
    } else if (verifier->result == NULL) {
        return true;
    }
    const bool ok = roll_back(verifier, error);
    open_result(verifier);
    verifier->result->was_busy = true;
    close_result(verifier, cause);
    return ok;
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Verifier *verifier = context;

    if (record_table(record, verifier->states->cut->plan, error) == NULL) {
        return false;
    }
    if (record->kind == RECORD_DEFINITION) {
        return finish_table(verifier, error) && start_table(verifier, record, error);
    }
    if (record->kind == RECORD_TABLE_ABORT) {
        return abort_table(verifier, record, error);
    }
    if (record->table == verifier->table.index && verifier->result == NULL) {
        return true;
    }
    if (record->table != verifier->table.index ||
        record->kind != (verifier->sink == NULL ? RECORD_KEPT_ROWS : RECORD_INSERT)) {
        return snapshot_unexpected(record, error);
    }
    return verifier->sink == NULL ? take_kept_rows(verifier, record, error) : take_row(verifier, record, error);
}

static bool send_comparison(const SnapshotContext *context, const SnapshotReceiver *snapshot,
                            Pb__Comparison *comparison, GError **error)
{
    const Pb__SnapshotEnd__Outcome outcome = snapshot_receiver_outcome(snapshot);

    if (outcome == PB__SNAPSHOT_END__OUTCOME__ABORTED) {
        return true;
    }
    if (outcome == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        comparison->problem = g_strdup(snapshot->end->cause);
    }
    g_autoptr(Connection) conn = snapshot_connection(context, error);
    if (conn != NULL) {
        CONNECTION_SEND(conn, COMPARISON, comparison, comparison);
    }
    return conn != NULL;
}

bool verify_run(const SnapshotContext *context, const Position *position, GError **error)
{
    TableStates *states = context->states;
    g_autofree Verifier *verifier = g_new0(Verifier, 1);
    g_autofree Pb__TableComparison **results = g_new0(Pb__TableComparison *, states->cut->plan->n_tables + 1);
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);
    g_auto(SnapshotReceiver) snapshot = {.visit = take_record, .context = verifier};

    verifier->states = states;
    verifier->target = states->target;
    verifier->repairs = states->cut->purpose == PB__PURPOSE__REPAIR;
    verifier->results = results;
    verifier->table = (KeptTable){context, &snapshot, .index = UINT32_MAX};
    comparison->source = g_strdup(states->target->source);
    comparison->snapshot = states->cut->snapshot;
    comparison->position = message_from_position(position);
    const bool ok = snapshot_read(&snapshot, context, states->cut->snapshot, error) &&
                    (snapshot_is_complete(&snapshot) ? finish_table(verifier, error) : roll_back(verifier, error));
    forget_table(verifier);
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        if (results[i] != NULL) {
            MESSAGE_APPEND(comparison, tables, results[i]);
        }
    }
    return (ok && send_comparison(context, &snapshot, comparison, error)) || error_prefix(error, "comparing: ");
}
