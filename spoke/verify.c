#include "spoke/verify.h"

#include "base/log.h"
#include "plan/generated_columns.h"
#include "plan/row_digest.h"
#include "proto/message.h"
#include "spoke/table_reconcile.h"
#include "target/error_hints.h"
#include "target/table_errors.h"

#include <inttypes.h>

/* The result must fit into one frame. */
enum {
    SAMPLE_KEYS = 10,
    SAMPLED_TABLES = 100,
    PROBLEM_BYTES = 1000
};

typedef struct {
    Pb__TableComparison *result;     /* NULL unless the table is in the snapshot */
    const TargetTable *target_table; /* only while its result is open */
    Pb__Table *row_format;           /* with its appended columns, if it has any */
    GPtrArray *described;            /* owns the TargetTable for that */
    Pb__Digest digest;
    bool has_digest;
} VerifiedTable;

typedef struct {
    TableStates *states;
    Target *target;
    bool repairs;
    VerifiedTable *tables; /* one for each table of the plan */
    size_t open_results;
    unsigned sampled_tables;
    SnapshotReceiver *snapshot;
    uint32_t index; /* of the table that is being read */
    RowSink *sink;  /* for that table; NULL if its rows are skipped */
    GString *record;
    Change change;
} Verifier;

static void close_result(Verifier *verifier, VerifiedTable *table)
{
    table->target_table = NULL;
    verifier->open_results--;
}

static void set_problem(Pb__TableComparison *result, const char *problem)
{
    message_take_text(&result->problem, g_strndup(problem, PROBLEM_BYTES));
}

/* One table's failure does not affect the others, unless the connection is lost. `*failure` may be NULL. */
static bool roll_back_after(Verifier *verifier, GError **failure, GError **error)
{
    if (error_is(*failure, ERROR_RETRY) || error_is(*failure, ERROR_CORRUPT)) {
        return error_pass(error, failure);
    }
    return verifier->target->driver->rollback(verifier->target, error);
}

static bool digest_row(void *context, const Value *row, GError **error)
{
    Verifier *verifier = context;
    VerifiedTable *table = &verifier->tables[verifier->index];
    Record record;

    g_string_truncate(verifier->record, 0);
    record_write_row(verifier->record, RECORD_INSERT, 0, row, table->target_table->table->n_columns);
    Cursor cursor = cursor_over(verifier->record->str, verifier->record->len);
    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    digest_add(&table->digest, digest_hash(verifier->states->cut->snapshot, record.body.at, cursor_left(&record.body)));
    return true;
}

/* A value that the source's encoding lacks fails the scan with ERROR_CONFLICT. Comparing the rows then finds it. */
static bool digest_table(Verifier *verifier, uint32_t index, GError **error)
{
    VerifiedTable *table = &verifier->tables[index];
    g_autoptr(GError) failure = NULL;

    verifier->index = index;
    table->has_digest =
        verifier->target->driver->scan(verifier->target, table->target_table, digest_row, verifier, &failure);
    if (error_is(failure, ERROR_PROBLEM)) {
        set_problem(table->result, failure->message);
        close_result(verifier, table);
    }
    return roll_back_after(verifier, &failure, error);
}

/* Describes the table with the columns that the snapshot's rows have. */
static const TargetTable *describe_table(Verifier *verifier, uint32_t index, GError **error)
{
    Target *target = verifier->target;
    VerifiedTable *table = &verifier->tables[index];
    const TargetTable *live = table_states_describe_live(verifier->states, index, error);

    if (live == NULL || live->table->n_appended == 0) {
        return live;
    }
    table->row_format = table_with_appended(live->table);
    table->described = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    const bool ok = target->driver->describe(target, &(GPtrArray){(void **)&table->row_format, 1}, DESCRIBE_EXISTING,
                                             table->described, error) &&
                    (table->described->len > 0 || table_error_gone(error, live->table->label));
    return ok ? table->described->pdata[0] : NULL;
}

static bool open_result(Verifier *verifier, uint32_t index, GError **error)
{
    VerifiedTable *table = &verifier->tables[index];
    const TableEntry *entry = &verifier->states->entries[index];
    g_autoptr(GError) failure = NULL;

    if (entry->state != TABLE_LIVE && !(verifier->repairs && reconcile_needs_only_rows(verifier->states, index))) {
        set_problem(table->result, "it needs to be copied");
        table->result->needs_load = true;
        return true;
    }
    const TargetTable *target_table = describe_table(verifier, index, &failure);
    if (target_table == NULL) {
        set_problem(table->result, failure->message);
        return roll_back_after(verifier, &failure, error);
    }
    if (entry->is_diverged && target_table->has_uncompared_inputs) {
        g_autofree char *resync = resync_command(verifier->target->options->spoke, target_table->table);
        g_autofree char *problem =
            g_strconcat("its discards may concern a column that cannot be compared" HINT_LEAD, resync, NULL);
        set_problem(table->result, problem);
        return true;
    }
    for (guint i = 0; i < target_table->uncompared->len; i++) {
        MESSAGE_APPEND(table->result, left_out, g_strdup(target_table->uncompared->pdata[i]));
    }
    table->target_table = target_table;
    verifier->open_results++;
    return target_table->table->n_map > 0 || digest_table(verifier, index, error);
}

static uint64_t differing_rows(const Pb__TableComparison *result)
{
    return (result->missing != NULL ? result->missing->rows : 0) + (result->extra != NULL ? result->extra->rows : 0) +
           (result->changed != NULL ? result->changed->rows : 0);
}

/* A table that needed a load is compared only for a repair. It now equals the snapshot, and so is live again. */
static bool commit_table(Verifier *verifier, uint32_t index, GError **error)
{
    TableStates *states = verifier->states;
    const Pb__TableComparison *result = verifier->tables[index].result;
    const bool is_equal = result->is_repaired || differing_rows(result) == 0;

    return (!is_equal || table_states_mark_equal(states, index, error)) &&
           (states->entries[index].state == TABLE_LIVE || table_states_set(states, index, TABLE_LIVE, error)) &&
           target_commit_in_place(verifier->target, error);
}

/* Capture could not read the table, or not to its end. */
static bool abort_table(Verifier *verifier, const Record *record, GError **error)
{
    if (record_table(record, verifier->states->cut->plan, error) == NULL) {
        return false;
    }
    VerifiedTable *table = &verifier->tables[record->table];
    g_autofree char *cause = record_read_text(record);

    if (table->target_table == NULL) {
        return true;
    }
    if (verifier->sink != NULL) {
        verifier->sink->abort(verifier->sink);
        g_clear_pointer(&verifier->sink, row_sink_free);
    }
    set_problem(table->result, cause);
    table->result->was_busy = true;
    close_result(verifier, table);
    verifier->snapshot->has_enough = verifier->open_results == 0;
    return verifier->target->driver->rollback(verifier->target, error);
}

static bool compare_digest(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Verifier *verifier = context;

    if (record->kind == RECORD_TABLE_ABORT) {
        return abort_table(verifier, record, error);
    }
    if (record->kind != RECORD_DIGEST) {
        return snapshot_unexpected(record, error);
    }
    Pb__Digest *digest = record_table(record, verifier->states->cut->plan, error) != NULL
                             ? record_read_message(record, &pb__digest__descriptor, error)
                             : NULL;
    if (digest == NULL) {
        return false;
    }
    VerifiedTable *table = &verifier->tables[record->table];
    const bool is_equal = table->target_table != NULL && table->has_digest && digest_equal(digest, &table->digest);
    message_free(digest);
    if (is_equal) {
        table->result->rows = table->digest.rows;
        close_result(verifier, table);
    }
    return !is_equal || commit_table(verifier, record->table, error);
}

/* Ends the comparison of the current table's rows. `*failure` is NULL if it has succeeded. */
static bool close_table(Verifier *verifier, GError **failure, GError **error)
{
    VerifiedTable *table = &verifier->tables[verifier->index];

    g_clear_pointer(&verifier->sink, row_sink_free);
    close_result(verifier, table);
    verifier->snapshot->has_enough = verifier->open_results == 0;
    if (*failure == NULL) {
        return commit_table(verifier, verifier->index, error);
    }
    if (verifier->states->entries[verifier->index].state != TABLE_LIVE) {
        error_hint(failure, "it is copied again instead, and `trailhub wait` waits for that");
    }
    set_problem(table->result, (*failure)->message);
    return roll_back_after(verifier, failure, error);
}

static bool finish_table(Verifier *verifier, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (verifier->sink == NULL) {
        return true;
    }
    const Pb__TableComparison *result = verifier->tables[verifier->index].result;
    if (verifier->sink->finish(verifier->sink, &failure) && result->is_repaired) {
        log_info(verifier->target->who, "repairs %" PRIu64 " rows of %s", differing_rows(result), result->table);
    }
    verifier->sampled_tables += differing_rows(result) > 0;
    return close_table(verifier, &failure, error);
}

static bool start_table(Verifier *verifier, const Record *record, GError **error)
{
    Target *target = verifier->target;
    g_autoptr(GError) failure = NULL;

    if (record_table(record, verifier->states->cut->plan, error) == NULL) {
        return false;
    }
    const VerifiedTable *table = &verifier->tables[record->table];
    const CompareRequest request = {table->result, verifier->sampled_tables < SAMPLED_TABLES ? SAMPLE_KEYS : 0,
                                    .repairs = verifier->repairs};
    verifier->index = record->table;
    verifier->sink =
        table->target_table != NULL ? target->driver->compare(target, table->target_table, &request, &failure) : NULL;
    return failure == NULL || close_table(verifier, &failure, error);
}

static bool compare_row(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Verifier *verifier = context;
    g_autoptr(GError) failure = NULL;

    if (record->kind == RECORD_DEFINITION) {
        return finish_table(verifier, error) && start_table(verifier, record, error);
    }
    if (record->kind == RECORD_TABLE_ABORT) {
        return (record->table == verifier->index || finish_table(verifier, error)) &&
               abort_table(verifier, record, error);
    }
    if (record->kind != RECORD_INSERT || record->table != verifier->index) {
        return snapshot_unexpected(record, error);
    }
    if (verifier->sink == NULL ||
        (record_read_change(record, verifier->tables[record->table].target_table->table, &verifier->change, &failure) &&
         verifier->sink->add(verifier->sink, verifier->change.new_row, &failure))) {
        return true;
    }
    verifier->sink->abort(verifier->sink);
    return close_table(verifier, &failure, error);
}

static bool read_trail(Verifier *verifier, const SnapshotContext *context, uint64_t name, SnapshotReceiver *snapshot,
                       GError **error)
{
    verifier->snapshot = snapshot;
    if (!snapshot_read(snapshot, context, name, error)) {
        return false;
    }
    if (snapshot_is_complete(snapshot)) {
        return finish_table(verifier, error);
    }
    if (verifier->sink != NULL) {
        verifier->sink->abort(verifier->sink);
    }
    return verifier->target->driver->rollback(verifier->target, error);
}

static bool compare_tables(Verifier *verifier, const SnapshotContext *context, Pb__Comparison *comparison,
                           GError **error)
{
    const Pb__Cut *cut = verifier->states->cut;
    g_auto(SnapshotReceiver) digests = {.visit = compare_digest, .context = verifier};
    g_auto(SnapshotReceiver) rows = {.visit = compare_row, .context = verifier};

    for (uint32_t i = 0; i < cut->plan->n_tables; i++) {
        if (!cut->plan->tables[i]->is_in_snapshot) {
            continue;
        }
        Pb__TableComparison *result = verifier->tables[i].result = MESSAGE_NEW(table_comparison);
        result->table = g_strdup(table_source(cut->plan->tables[i]).label);
        MESSAGE_APPEND(comparison, tables, result);
        if (!open_result(verifier, i, error)) {
            return false;
        }
    }
    if (!read_trail(verifier, context, digests_name(cut->snapshot), &digests, error)) {
        return false;
    }
    const bool needs_rows = verifier->open_results > 0 && snapshot_is_complete(&digests);
    if (needs_rows && !read_trail(verifier, context, cut->snapshot, &rows, error)) {
        return false;
    }
    const SnapshotReceiver *last = needs_rows ? &rows : &digests;
    if (snapshot_receiver_outcome(last) == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        comparison->problem = g_strdup(last->end->cause);
    }
    if (verifier->open_results > 0 && comparison->problem[0] == '\0') {
        return true;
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
    g_autofree VerifiedTable *tables = g_new0(VerifiedTable, states->cut->plan->n_tables + 1);
    g_autoptr(GString) record = g_string_new(NULL);
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);

    verifier->states = states;
    verifier->target = states->target;
    verifier->repairs = states->cut->purpose == PB__PURPOSE__REPAIR;
    verifier->tables = tables;
    verifier->record = record;
    comparison->source = g_strdup(states->target->source);
    comparison->snapshot = states->cut->snapshot;
    comparison->position = message_from_position(position);
    const bool ok = compare_tables(verifier, context, comparison, error);
    g_clear_pointer(&verifier->sink, row_sink_free);
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        g_clear_pointer(&tables[i].described, g_ptr_array_unref);
        message_free(tables[i].row_format);
    }
    return ok || error_prefix(error, "comparing: ");
}
