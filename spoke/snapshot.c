#include "spoke/snapshot.h"

#include "base/clock.h"
#include "base/log.h"
#include "plan/table.h"
#include "proto/record.h"
#include "trail/snapshot_copy.h"

enum {
    REPORT_MS = 200,
    /* The target's transaction stays open while the spoke waits for the hub, and its locks may keep readers waiting. */
    PATIENCE_MS = 15000,
    SMALL_REPORT_TABLES = 100
};

typedef struct {
    const SnapshotReceiver *snapshot;
    const SnapshotContext *context;
    int64_t reported_ms;
} RowReporter;

bool snapshot_table_is_whole_in_block(const Record *definition, GBytes *bytes)
{
    const Cursor block = cursor_over_bytes(bytes);
    const size_t rest = cursor_left(&block) - (size_t)(definition->body.at - block.at) - cursor_left(&definition->body);
    Cursor records = cursor_over(definition->body.at + cursor_left(&definition->body), rest);
    Record record;

    while (cursor_left(&records) > 0 && record_read(&records, &record, NULL)) {
        if (record.kind == RECORD_SNAPSHOT_END) {
            g_autoptr(Pb__SnapshotEnd) end = record_read_message(&record, &pb__snapshot_end__descriptor, NULL);
            return end != NULL && end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
        }
        if (record.kind != RECORD_INSERT && record.kind != RECORD_DELETE && record.kind != RECORD_BEGIN) {
            return record.kind == RECORD_DEFINITION || record.table != definition->table;
        }
    }
    return false;
}

bool snapshot_unexpected(const Record *record, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
}

void snapshot_report_postponed(const SnapshotContext *context, const Pb__Table *table, bool is_postponed)
{
    Pb__Report *report = runner_edit(context->runner);
    const char *label = table_source(table).label;

    for (size_t i = report->n_postponed; i-- > 0;) {
        if (strcmp(report->postponed[i], label) == 0) {
            g_free(report->postponed[i]);
            report->postponed[i] = report->postponed[--report->n_postponed];
        }
    }
    if (is_postponed) {
        MESSAGE_APPEND(report, postponed, g_strdup(label));
    }
    runner_end_edit(context->runner);
}

void snapshot_report_table(const SnapshotContext *context, const Pb__Table *table)
{
    Pb__Report *report = runner_edit(context->runner);

    message_take_text(&report->loading_table, g_strdup(table_source(table).label));
    /* A report lists the tables that need a load. With thousands, the next report of rows is soon enough. */
    (report->n_needs_load <= SMALL_REPORT_TABLES ? runner_publish : runner_end_edit)(context->runner);
}

static bool report_rows(void *data, const Block *block, Cursor records G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    RowReporter *reporter = data;
    const SnapshotContext *context = reporter->context;

    *context->had_huge_row |= block_has_huge_row(block);
    if (snapshot_receiver_is_done(reporter->snapshot) || clock_ms() - reporter->reported_ms >= REPORT_MS) {
        Pb__Report *report = runner_edit(context->runner);
        report->snapshot = context->states->cut->snapshot;
        report->loaded_rows = reporter->snapshot->rows;
        runner_publish(context->runner);
        reporter->reported_ms = clock_ms();
    }
    return true;
}

static SenderLink link_to_hub(const SnapshotContext *context)
{
    return (SenderLink){(ConnectionFinder)runner_connection, context->runner, runner_latch(context->runner),
                        PATIENCE_MS};
}

Connection *snapshot_connection(const SnapshotContext *context, GError **error)
{
    const SenderLink link = link_to_hub(context);
    Connection *conn = sender_link_await(&link, error);

    if (conn == NULL) {
        runner_restart(context->runner);
    }
    return conn;
}

static bool read_stream(SnapshotReceiver *snapshot, const SnapshotContext *context,
                        const SnapshotStreamOptions *options, GError **error)
{
    g_autoptr(SnapshotStream) stream = snapshot_stream_open(options);
    const bool ok = snapshot_receiver_run(snapshot, stream, report_rows, &(RowReporter){snapshot, context, 0}, error);

    if (ok ? !snapshot_receiver_is_done(snapshot) : error_is(*error, ERROR_RETRY)) {
        snapshot_stream_keep(stream);
    }
    if (snapshot_stream_is_cut_off(stream)) {
        runner_restart(context->runner);
    }
    return ok && latch_check(options->link.latch, error);
}

static bool note_table(void *snapshot, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (record->kind == RECORD_DEFINITION) {
        ((SnapshotReceiver *)snapshot)->broken_table = record->table;
    }
    return true;
}

/* Each try must write the current table from its first row. If it did that before it fetched more, a spoke that is
 * often interrupted might never get further. */
static bool complete_copy(SnapshotReceiver *snapshot, const SnapshotContext *context, SnapshotStreamOptions options,
                          GError **error)
{
    g_auto(SnapshotReceiver) fetched = {.visit = note_table, .context = snapshot};

    if (options.name == context->states->cut->snapshot) {
        log_info(options.who, "resumes a snapshot from its copy in %s", options.directory);
    }
    options.copy_use = COPY_REQUIRED;
    if (!read_stream(&fetched, context, &options, error)) {
        return false;
    }
    /* Any other cause is the copy's own, and the rest can still be read from the hub. */
    if (error_is(fetched.cause, ERROR_RETRY) &&
        snapshot_receiver_outcome(&fetched) == PB__SNAPSHOT_END__OUTCOME__ABORTED) {
        snapshot->coming_break = g_steal_pointer(&fetched.cause);
    }
    return true;
}

static bool read_or_resume(SnapshotReceiver *snapshot, const SnapshotContext *context, uint64_t name, GError **error)
{
    SnapshotStore *store = context->store;
    const Pb__Cut *cut = context->states->cut;
    SnapshotStreamOptions options = {link_to_hub(context),
                                     context->states->target->source,
                                     name,
                                     snapshot->on_connection,
                                     snapshot->context,
                                     COPY_IF_ROOM,
                                     store->directory,
                                     store->config,
                                     store->who,
                                     &store->has_logged_no_copy};

    if (seed_has_snapshot(&store->seed, name)) {
        options.copy_use = COPY_ONLY;
        options.directory = store->seed.directory;
        return read_stream(snapshot, context, &options, error);
    }
    if (snapshot_store_has_given_up(store, cut->snapshot)) {
        error_set(&snapshot->cause, ERROR_RETRY, "it was given up after a failure");
        return true;
    }
    store->may_have_copies = true;
    if (snapshot_copy_exists(store->directory, name) && !complete_copy(snapshot, context, options, error)) {
        return false;
    }
    /* A load can still finish the tables before the break. Anything else would only be rolled back. */
    if (snapshot->coming_break != NULL && (cut->purpose != PB__PURPOSE__LOAD || name != cut->snapshot)) {
        snapshot->cause = g_steal_pointer(&snapshot->coming_break);
        return true;
    }
    return read_stream(snapshot, context, &options, error);
}

bool snapshot_read(SnapshotReceiver *snapshot, const SnapshotContext *context, uint64_t name, GError **error)
{
    if (!read_or_resume(snapshot, context, name, error)) {
        return false;
    }
    const GError *cause =
        snapshot_receiver_outcome(snapshot) == PB__SNAPSHOT_END__OUTCOME__ABORTED ? snapshot->cause : NULL;
    if (cause != NULL) {
        log_error(context->states->target->who, "got only a part of a snapshot", cause);
    }
    message_take_text(&runner_edit(context->runner)->interruption, g_strdup(cause != NULL ? cause->message : NULL));
    runner_publish(context->runner);
    return true;
}
