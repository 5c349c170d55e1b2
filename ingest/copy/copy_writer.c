#include "ingest/copy/copy_writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/copy/held_delete.h"
#include "target/apply/discard_retry.h"

#include <inttypes.h>

/* Tables are read from the catalog again after this time, because the operator may have altered or created one. */
enum {
    REBIND_MS = 60000
};

struct CopyWriter {
    BindingScope scope;
    ChangeApplier *changes;
    ChangeRows *rows;
    DdlWait *ddl_wait;
    GPtrArray *bindings;  /* by FeedTable.id */
    GHashTable *in_batch; /* from an OracleTable to the binding that its last change had */
    int64_t bound_ms;
    GPtrArray *discards;
    const FeedTransaction *transaction;
    HeldDelete *held;
    bool may_skip;
};

static bool count_discards(CopyWriter *writer, GError **error)
{
    Target *target = writer->scope.target;
    GPtrArray *discards = target->driver->feed->count_discards(target, error);

    if (discards == NULL) {
        return false;
    }
    g_ptr_array_unref(writer->discards);
    writer->discards = discards;
    for (guint i = 0; i < discards->len; i++) {
        g_hash_table_add(writer->changes->diverged, g_strdup(((const Pb__TableDiscards *)discards->pdata[i])->table));
    }
    return true;
}

CopyWriter *copy_writer_open(const CopyWriterOptions *options, GError **error)
{
    OracleTables *tables = oracle_tables_read(options->target, options->settings, error);

    if (tables == NULL) {
        return NULL;
    }
    CopyWriter *writer = g_new(CopyWriter, 1);
    *writer = (CopyWriter){.scope = {options->target, tables, options->format},
                           .changes = change_applier_new(options->target, options->policies, options->format),
                           .rows = change_rows_new(options->format),
                           .ddl_wait = options->ddl_wait,
                           .bindings = g_ptr_array_new_with_free_func((GDestroyNotify)binding_free),
                           .in_batch = g_hash_table_new(NULL, NULL),
                           .bound_ms = clock_ms(),
                           .discards = g_ptr_array_new(),
                           .held = held_delete_new()};
    if (!count_discards(writer, error)) {
        g_clear_pointer(&writer, copy_writer_close);
    }
    return writer;
}

void copy_writer_close(CopyWriter *writer)
{
    held_delete_free(writer->held);
    g_ptr_array_unref(writer->discards);
    change_applier_free(writer->changes);
    change_rows_free(writer->rows);
    g_hash_table_unref(writer->in_batch);
    g_ptr_array_unref(writer->bindings);
    oracle_tables_free(writer->scope.tables);
    g_free(writer);
}

/* Afterwards the batch refers to no binding, and no earlier write can fail any more. Blocked updates stay. */
static bool finish_batch(CopyWriter *writer, GError **error)
{
    Target *target = writer->scope.target;

    g_hash_table_remove_all(writer->in_batch);
    return applier_flush(writer->changes->applier, error) && target->driver->wait(target, error);
}

static bool finish_writes(CopyWriter *writer, GError **error)
{
    return change_apply_blocked(writer->changes, error) && finish_batch(writer, error);
}

static void forget_bindings(CopyWriter *writer)
{
    g_ptr_array_set_size(writer->bindings, 0);
    writer->bound_ms = clock_ms();
}

/* For an error that is set, and is about the change at hand. */
static bool prefix_place(CopyWriter *writer, GError **error)
{
    g_autofree char *place = feed_place_text(&writer->changes->place);

    writer->changes->has_failed_alone = true;
    return !error_is(*error, ERROR_RETRY) && error_prefix(error, "%s: ", place);
}

static bool release_delete(CopyWriter *writer, GError **error)
{
    const Binding *binding = g_steal_pointer(&writer->held->binding);
    const FeedPlace place = writer->changes->place;

    if (binding == NULL) {
        return true;
    }
    writer->changes->place = writer->held->place;
    const bool ok = change_apply(writer->changes, binding, RECORD_DELETE, &writer->held->change, error);
    writer->changes->place = place;
    return ok;
}

static bool write_rows(CopyWriter *writer, const Binding *binding, const FeedEvent *event, GError **error)
{
    ChangeRows *rows = writer->rows;
    RecordKind kind = event->kind == FEED_UPDATE   ? RECORD_UPDATE
                      : event->kind == FEED_DELETE ? RECORD_DELETE
                                                   : RECORD_INSERT;
    g_autoptr(GError) failure = NULL;
    const bool is_read = change_rows_read(rows, binding, event, &failure);

    if (event->kind == FEED_INSERT && held_delete_join(writer->held, binding, &rows->change, event->row_id)) {
        kind = RECORD_UPDATE;
    }
    if (!release_delete(writer, error)) {
        return false;
    }
    if (!is_read || !change_rows_complete(rows, binding, kind, &failure)) {
        return change_refuse(writer->changes, binding, kind, &rows->change, &failure, error);
    }
    if (kind == RECORD_DELETE && writer->scope.format == PB__FEED_FORMAT__DEBEZIUM) {
        held_delete_set(writer->held, binding, &rows->change, event->row_id, writer->changes->place);
        return true;
    }
    return change_apply(writer->changes, binding, kind, &rows->change, error);
}

static bool truncate_table(CopyWriter *writer, OracleTable *table, GError **error)
{
    if (!finish_writes(writer, error)) {
        return false;
    }
    g_autoptr(Binding) bare = binding_new_bare(&writer->scope, table, error);
    if (bare == NULL) {
        writer->may_skip = false;
        return prefix_place(writer, error);
    }
    if (bare->layout.table == NULL) {
        oracle_tables_note_missed(writer->scope.tables, table, writer->transaction->scn);
    }
    return bare->target_table == NULL || change_apply(writer->changes, bare, RECORD_TRUNCATE, NULL, error);
}

/* A snapshot has all of a table's rows. It may replace those of one that was interrupted, but nothing else. */
static bool begin_snapshot(CopyWriter *writer, const Binding *binding, uint64_t scn, GError **error)
{
    Target *target = writer->scope.target;
    Pb__FeedTableState *state = oracle_tables_edit(writer->scope.tables, binding->oracle);
    const bool was_interrupted = state->snapshot_scn != 0 && state->changed_scn == 0;
    bool has_rows = false;

    state->snapshot_scn = scn;
    /* Changes that come after the snapshot may have arrived first, through another partition. */
    if (state->changed_scn > scn || state->changed_scn == 1) {
        return true;
    }
    log_info(target->who, "fills %s from the feed's snapshot at SCN %" PRIu64, binding->layout.table->label, scn);
    if (was_interrupted) {
        return truncate_table(writer, binding->oracle, error);
    }
    if (!finish_writes(writer, error) ||
        !target->driver->has_local_rows(target, binding->target_table, &has_rows, error)) {
        return false;
    }
    if (has_rows) {
        writer->may_skip = false;
        error_set(error, ERROR_PROBLEM,
                  "the feed has a snapshot of %s at SCN %" PRIu64 ", but the copy already has rows there",
                  binding->oracle->label, scn);
        error_hint(error, "to take the snapshot's rows, run on the copy: DELETE FROM %s", binding->layout.table->label);
        error_hint(error, "if the copy is right as of that SCN, set it as after_scn of %s under feed.tables",
                   binding->oracle->label);
        return prefix_place(writer, error);
    }
    return true;
}

/* Whether the copy's table already has the change. */
static bool is_covered(const CopyWriter *writer, const OracleTable *table, const FeedEvent *event)
{
    const uint64_t scn = writer->transaction->scn;
    const uint64_t snapshot_scn = table->state->snapshot_scn;

    return scn != 0 &&
           (scn <= table->after_scn || (event->kind == FEED_SNAPSHOT_ROW ? scn < snapshot_scn : scn <= snapshot_scn));
}

static const Binding *bind(CopyWriter *writer, const FeedEvent *event, GError **error)
{
    const FeedTable *feed = event->table;
    const uint64_t snapshot_scn = event->kind == FEED_SNAPSHOT_ROW ? MAX(writer->transaction->scn, 1) : 0;

    if (!release_delete(writer, error) || !finish_batch(writer, error)) {
        return NULL;
    }
    if (feed->id >= writer->bindings->len) {
        g_ptr_array_set_size(writer->bindings, (gint)feed->id + 1);
    }
    writer->bindings->pdata[feed->id] = binding_new(&writer->scope, feed, snapshot_scn, error);
    if (writer->bindings->pdata[feed->id] == NULL) {
        writer->may_skip = false;
        prefix_place(writer, error);
    }
    return writer->bindings->pdata[feed->id];
}

/* A batch keeps the order of a row's changes only within one binding. */
static bool join_batch(CopyWriter *writer, const Binding *binding, GError **error)
{
    const Binding *last = g_hash_table_lookup(writer->in_batch, binding->oracle);

    if (last != NULL && last != binding && (!release_delete(writer, error) || !finish_writes(writer, error))) {
        return false;
    }
    if (last != binding) {
        g_hash_table_insert(writer->in_batch, binding->oracle, (void *)binding);
    }
    return true;
}

/* In a table without a key, equal rows may all be real. But files are often made to overlap, so a row that equals an
 * earlier one counts as real only after a new row in the same file. */
static bool check_equal_row(CopyWriter *writer, const OracleTable *table, GError **error)
{
    const FeedPlace *place = &writer->changes->place;

    if (strcmp(place->unit, FEED_UNIT_LINE) != 0 || writer->changes->plan->is_skipped ||
        g_strcmp0(place->stream, table->snapshot_stream) == 0) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "%s has no key, and this row of its snapshot equals an earlier one, so it may be a repeat", table->label);
    error_hint(error, "if it is, take the repeated rows out of this file, or set `key` for %s", table->label);
    error_hint(error, "if Oracle has the row twice, keep it as a discard, and then retry that: trailhub skip %s",
               writer->scope.target->source);
    return prefix_place(writer, error);
}

static bool add_snapshot_row(CopyWriter *writer, const Binding *binding, const FeedEvent *event, GError **error)
{
    const uint64_t scn = MAX(writer->transaction->scn, 1);

    if (!writer->transaction->may_be_repeat) {
        binding->oracle->snapshot_stream = writer->changes->place.stream;
    } else if (table_has_firm_key(binding->layout.table)) {
        return true;
    } else if (!check_equal_row(writer, binding->oracle, error)) {
        return false;
    }
    return (scn == binding->oracle->state->snapshot_scn || begin_snapshot(writer, binding, scn, error)) &&
           join_batch(writer, binding, error) && write_rows(writer, binding, event, error);
}

static bool add_change(CopyWriter *writer, const FeedEvent *event, GError **error)
{
    const FeedTable *feed = event->table;
    const uint64_t scn = writer->transaction->scn;
    const Binding *binding = feed->id < writer->bindings->len ? writer->bindings->pdata[feed->id] : NULL;
    OracleTable *table =
        binding != NULL ? binding->oracle : oracle_tables_get(writer->scope.tables, feed->schema, feed->name);

    if (scn == 0 && table->after_scn != 0) {
        writer->may_skip = false;
        error_set(error, ERROR_PROBLEM, "%s has after_scn, but the feed does not give the SCN of this commit",
                  table->label);
        error_hint(error, "GoldenGate needs the token csn, and Debezium its LogMiner adapter");
        return prefix_place(writer, error);
    }
    if (is_covered(writer, table, event)) {
        return true;
    }
    if (event->kind == FEED_TRUNCATE) {
        oracle_tables_edit(writer->scope.tables, table)->changed_scn = MAX(scn, 1);
        return release_delete(writer, error) && truncate_table(writer, table, error);
    }
    if (binding == NULL && (binding = bind(writer, event, error)) == NULL) {
        return false;
    }
    if (binding->target_table == NULL) {
        oracle_tables_note_missed(writer->scope.tables, table, scn);
        return true;
    }
    if (event->kind == FEED_SNAPSHOT_ROW) {
        return add_snapshot_row(writer, binding, event, error);
    }
    oracle_tables_edit(writer->scope.tables, table)->changed_scn = MAX(table->state->changed_scn, MAX(scn, 1));
    return join_batch(writer, binding, error) && write_rows(writer, binding, event, error);
}

static bool add_ddl(CopyWriter *writer, const FeedEvent *event, GError **error)
{
    OracleTable *truncated = NULL;

    if (!release_delete(writer, error) || !finish_writes(writer, error)) {
        return false;
    }
    forget_bindings(writer);
    if (!copy_ddl_apply(&writer->scope, event, writer->transaction->scn, writer->changes->plan->is_skipped,
                        writer->ddl_wait, &truncated, error)) {
        return prefix_place(writer, error);
    }
    return truncated == NULL || truncate_table(writer, truncated, error);
}

void copy_writer_begin(CopyWriter *writer, const FeedTransaction *transaction, const TransactionPlan *plan)
{
    writer->transaction = transaction;
    writer->changes->plan = plan;
    writer->may_skip = true;
}

bool copy_writer_add(CopyWriter *writer, const FeedEvent *event, const FeedPlace *place, GError **error)
{
    writer->changes->place = *place;
    if (writer->transaction->may_be_repeat && event->kind != FEED_SNAPSHOT_ROW && !writer->changes->plan->is_skipped) {
        error_set(error, ERROR_PROBLEM,
                  "the transaction at SCN %" PRIu64
                  " is older than the last %d, so ingest cannot tell whether it has applied it",
                  writer->transaction->scn, FEED_HISTORY_LENGTH);
        error_hint(error, "if old records were delivered again, take them out of the feed, or raise after_scn");
        error_hint(error, "or keep its changes as discards, which you can retry: trailhub skip %s",
                   writer->scope.target->source);
        return prefix_place(writer, error);
    }
    return event->kind == FEED_DDL ? add_ddl(writer, event, error) : add_change(writer, event, error);
}

bool copy_writer_end(CopyWriter *writer, GError **error)
{
    return release_delete(writer, error) && change_apply_blocked(writer->changes, error);
}

bool copy_writer_failed_alone(const CopyWriter *writer)
{
    return writer->changes->has_failed_alone;
}

bool copy_writer_may_skip(const CopyWriter *writer)
{
    return writer->may_skip;
}

bool copy_writer_flush(CopyWriter *writer, GError **error)
{
    bool has_discards = false;

    g_hash_table_remove_all(writer->in_batch);
    if (!applier_flush(writer->changes->applier, error) ||
        !discarder_flush(writer->changes->discarder, &has_discards, error) ||
        !oracle_tables_flush(writer->scope.tables, error)) {
        return false;
    }
    const bool is_due = clock_ms() - writer->bound_ms >= REBIND_MS;
    if (is_due) {
        forget_bindings(writer);
    }
    return !(has_discards || (is_due && writer->discards->len > 0)) || count_discards(writer, error);
}

const GPtrArray *copy_writer_discards(const CopyWriter *writer)
{
    return writer->discards;
}

typedef struct {
    const BindingScope *scope;
    Binding *last;
} StoredBindings;

static bool find_stored_table(void *context, const OpenDiscard *discard, const TargetTable **found, uint32_t *index,
                              GError **error)
{
    StoredBindings *stored = context;

    if (stored->last == NULL || strcmp(stored->last->layout.table->label, discard->label) != 0 ||
        stored->last->layout.table->column_hash != discard->column_hash) {
        g_clear_pointer(&stored->last, binding_free);
        if (!binding_new_stored(stored->scope, discard->label, discard->column_hash, &stored->last, error)) {
            return false;
        }
    }
    const Pb__Table *table = stored->last != NULL ? stored->last->layout.table : NULL;
    if (table != NULL && table->load_hash == discard->load_hash) {
        *found = stored->last->target_table;
        *index = 0;
    }
    return true;
}

bool copy_writer_retry_discards(CopyWriter *writer, const Pb__AgentRequest *request, Pb__Reply *reply, GError **error)
{
    StoredBindings stored = {&writer->scope, NULL};
    const DiscardRetry retry = {writer->changes->applier, writer->changes->discarder, find_stored_table, &stored,
                                reply};

    writer->changes->place = (FeedPlace){0};
    forget_bindings(writer);
    const bool ok = discard_retry_run(&retry, request, error) && count_discards(writer, error);
    binding_free(stored.last);
    return ok;
}
