#include "capture/snapshot/snapshot.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/snapshot/snapshot_tables.h"
#include "capture/snapshot/table_copy.h"
#include "proto/message.h"
#include "proto/record.h"
#include "trail/block_builder.h"
#include "trail/writer.h"

#include <inttypes.h>

enum {
    LOCK_WAITS_MS = 2000,
    /* For the tables that are read before their turn, and kept in memory until then. */
    EARLY_TABLE_BYTES = 4 << 20,
    EARLY_RECORDS_BYTES = 8 << 20,
    EARLY_MS = 300,
    /* Anchors that were read in vain are not read again for this many times as long. */
    RESCAN_FACTOR = 4,
    LONGEST_RESCAN_DELAY_MS = 600000,
};

struct Snapshot {
    const CaptureContext *capture;
    Pb__Cut *cut;
    SnapshotTables *tables;
    SnapshotReader *reader;
    BusyTables *busy;
    GError *failure;
    char *failed_table; /* borrowed */
    TrailWriter *writer;
    TrailWriter *second_writer; /* may be NULL */
    BlockEncoder encoder;
    BlockBuilder builder;
    Thread *thread;

    TableCopy copy;
    SnapshotTable *current; /* the table that is being read */
    size_t early_bytes;     /* of the records in memory, without the current table's */
    uint64_t rows;          /* in the trail */
    uint64_t copied_rows;   /* of those, in tables that were not aborted */
    uint64_t estimated_rows;
    int64_t copying_ms; /* spent on those tables */
};

/* Each block is a transaction of its own, so that it can be shipped and purged while the rest is copied. */
static bool end_block(Snapshot *snapshot, GError **error)
{
    const Position position = snapshot->builder.current;

    if (!block_builder_commit(&snapshot->builder, &position, error) ||
        !block_builder_flush(&snapshot->builder, error)) {
        return false;
    }
    block_builder_begin(&snapshot->builder, &(Position){.epoch = position.epoch, .sequence = position.sequence + 1});
    return !trail_is_discarded(snapshot_trail(snapshot)) ||
           error_set(error, ERROR_RETRY, "the hub no longer needs the snapshot");
}

static bool end_block_if_full(Snapshot *snapshot, GError **error)
{
    return snapshot->builder.records->len < snapshot->encoder.full_bytes ||
           (end_block(snapshot, error) && trail_writer_await_room(snapshot->writer, snapshot->reader->latch, error));
}

static GString *output(const Snapshot *snapshot)
{
    return snapshot->current->records != NULL ? snapshot->current->records : snapshot->builder.records;
}

static bool has_too_many_early_records(const Snapshot *snapshot)
{
    return snapshot->early_bytes + snapshot->current->records->len > EARLY_RECORDS_BYTES;
}

static bool take_definition(void *context, const Pb__TableDefinition *definition, GError **error G_GNUC_UNUSED)
{
    const Snapshot *snapshot = context;

    record_write_message(output(snapshot), RECORD_DEFINITION, snapshot->current->index, definition);
    return true;
}

static bool take_row(void *context, const Value *row, GError **error)
{
    Snapshot *snapshot = context;
    const SnapshotTable *table = snapshot->current;

    record_write_row(output(snapshot), RECORD_INSERT, table->index, row, table->table->n_columns);
    if (table->records != NULL) {
        return !has_too_many_early_records(snapshot) || error_set(error, ERROR_FULL, "it does not fit into memory");
    }
    snapshot->rows++;
    return end_block_if_full(snapshot, error);
}

/* Takes over the cause. */
static void abort_table(Snapshot *snapshot, SnapshotTable *table, char *cause)
{
    if (!table->was_busy) {
        log_info(snapshot->capture->who, "leaves a busy table out of a snapshot: %s", cause);
    }
    busy_tables_add(snapshot->busy, table->table->label, cause);
    snapshot_tables_abort(snapshot->tables, table, cause);
}

static bool read_table(Snapshot *snapshot, SnapshotTable *table, GError **error)
{
    const int64_t began_ms = clock_ms();
    char *cause = NULL;

    snapshot->current = table;
    if (!table_copy_run(&snapshot->copy, table->table, &cause, error)) {
        return false;
    }
    if (cause != NULL) {
        abort_table(snapshot, table, cause);
    } else {
        snapshot->copying_ms += clock_ms() - began_ms;
        busy_tables_remove(snapshot->busy, table->table->label);
    }
    return true;
}

/* Compressed values can make a table much larger than it is on disk. It is then read again in its turn. */
static bool read_table_early(Snapshot *snapshot, SnapshotTable *table, GError **error)
{
    g_autoptr(GError) failure = NULL;

    table->records = g_string_new(NULL);
    if (read_table(snapshot, table, &failure)) {
        snapshot->early_bytes += table->records->len;
        return true;
    }
    if (!has_too_many_early_records(snapshot)) {
        snapshot->failed_table = table->table->label;
        return error_pass(error, &failure);
    }
    g_string_free(g_steal_pointer(&table->records), TRUE);
    return snapshot_reader_reconnect(snapshot->reader, error);
}

/* A table that is truncated after the snapshot cannot be read. One that is truncated often must be read at once. */
static bool read_tables_early(Snapshot *snapshot, GError **error)
{
    g_autoptr(GPtrArray) early = snapshot_tables_to_read_early(snapshot->tables, EARLY_TABLE_BYTES);
    const int64_t deadline_ms = clock_ms() + EARLY_MS;
    bool ok = true;

    for (guint i = 0; ok && i < early->len; i++) {
        SnapshotTable *table = early->pdata[i];

        ok = !table->is_needed || (!table->was_busy && clock_ms() > deadline_ms) ||
             read_table_early(snapshot, table, error);
    }
    return ok;
}

static bool write_early_records(Snapshot *snapshot, SnapshotTable *table, GError **error)
{
    g_autoptr(GString) bytes = g_steal_pointer(&table->records);
    Cursor records = cursor_over(bytes->str, bytes->len);
    Record record;
    bool ok = true;

    while (ok && cursor_left(&records) > 0 && (ok = record_read(&records, &record, error))) {
        g_string_append_len(snapshot->builder.records, (const char *)record.whole.at,
                            (gssize)cursor_left(&record.whole));
        snapshot->rows += record.kind == RECORD_INSERT;
        ok = end_block_if_full(snapshot, error);
    }
    return ok;
}

/* The estimate becomes exact as the tables are read. */
static void write_estimate(Snapshot *snapshot)
{
    Pb__SnapshotStart start = PB__SNAPSHOT_START__INIT;

    start.estimated_rows = snapshot->rows + snapshot_tables_rows_left(snapshot->tables);
    if (start.estimated_rows != snapshot->estimated_rows) {
        snapshot->estimated_rows = start.estimated_rows;
        record_write_message(snapshot->builder.records, RECORD_SNAPSHOT_START, 0, &start);
    }
}

static bool write_table(Snapshot *snapshot, SnapshotTable *table, GError **error)
{
    const uint64_t rows_before = snapshot->rows;

    if (table->is_needed &&
        !(table->records != NULL ? write_early_records(snapshot, table, error) : read_table(snapshot, table, error))) {
        snapshot->failed_table = table->table->label;
        return false;
    }
    if (table->cause != NULL) {
        record_write(snapshot->builder.records, RECORD_TABLE_ABORT, table->index, table->cause, strlen(table->cause));
    } else {
        snapshot->copied_rows += snapshot->rows - rows_before;
    }
    table->is_written = table->is_needed || table->cause != NULL;
    write_estimate(snapshot);
    return true;
}

static bool write_tables(Snapshot *snapshot, GError **error)
{
    const GPtrArray *order = snapshot->tables->order;
    g_autoptr(GPtrArray) sizes = g_ptr_array_new();

    for (guint i = 0; i < order->len; i++) {
        g_ptr_array_add(sizes, &((SnapshotTable *)order->pdata[i])->size);
    }
    bool ok = table_sizes_read(snapshot->reader, sizes, error) && read_tables_early(snapshot, error) &&
              table_sizes_sample(snapshot->reader, sizes, error);
    write_estimate(snapshot);
    for (guint i = 0; ok && i < order->len; i++) {
        ok = write_table(snapshot, order->pdata[i], error);
    }
    return ok;
}

static void report_success(const Snapshot *snapshot)
{
    const GPtrArray *order = snapshot->tables->order;
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    bool was_in_vain = true;

    for (guint i = 0; i < order->len; i++) {
        const SnapshotTable *table = order->pdata[i];

        if (table->is_written && table->cause == NULL) {
            g_ptr_array_add(labels, table->table->label);
            was_in_vain = was_in_vain && !table->is_wanted;
        }
    }
    for (guint i = 0; was_in_vain && i < order->len; i++) {
        busy_tables_postpone(snapshot->busy, ((const SnapshotTable *)order->pdata[i])->table->label,
                             MIN(RESCAN_FACTOR * snapshot->copying_ms, LONGEST_RESCAN_DELAY_MS));
    }
    if (labels->len > 0) {
        g_autofree char *list = text_list(labels, TEXT_LIST_BRIEF);
        log_info(snapshot->capture->who, "copied %" PRIu64 " row%s of %u table%s: %s", snapshot->copied_rows,
                 snapshot->copied_rows == 1 ? "" : "s", labels->len, labels->len == 1 ? "" : "s", list);
    }
}

static void report_failure(Snapshot *snapshot, Pb__SnapshotEnd *end)
{
    const Database *database = snapshot->reader->database;

    if (database != NULL && database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
        error_hint(&snapshot->failure,
                   "%s needs SELECT on each table and partition, USAGE on its schema, and BYPASSRLS if it has row "
                   "security; `trailhub check` prints the statements",
                   PQuser(database->connection));
    }
    snapshot_reader_disconnect(snapshot->reader, &snapshot->failure);
    const bool is_temporary = error_is(snapshot->failure, ERROR_RETRY) || error_is(snapshot->failure, ERROR_FULL);
    end->outcome = is_temporary ? PB__SNAPSHOT_END__OUTCOME__ABORTED : PB__SNAPSHOT_END__OUTCOME__FAILED;
    /* Spokes get this, and an error may quote a row that is not theirs. */
    end->cause = (char *)error_public(snapshot->failure);
    end->table = snapshot->failed_table;
    log_error(snapshot->capture->who, "gave up a load", snapshot->failure);
}

static bool run(void *context, Latch *latch G_GNUC_UNUSED, GError **error)
{
    Snapshot *snapshot = context;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    block_builder_begin(&snapshot->builder, &(Position){.epoch = snapshot->cut->snapshot, .sequence = 1});
    if (snapshot->failure == NULL && write_tables(snapshot, &snapshot->failure)) {
        end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
        snapshot_reader_disconnect(snapshot->reader, NULL);
        report_success(snapshot);
    } else {
        report_failure(snapshot, &end);
    }
    record_write_message(snapshot->builder.records, RECORD_SNAPSHOT_END, 0, &end);
    if (!end_block(snapshot, error)) {
        trail_discard(snapshot_trail(snapshot));
        if (snapshot->second_writer != NULL) {
            trail_discard(snapshot_second_trail(snapshot));
        }
        return false;
    }
    return true;
}

static const char *find_locker(GHashTable *left_out, const Pb__Table *table)
{
    const char *locker = g_hash_table_lookup(left_out, GUINT_TO_POINTER(table->oid));

    for (size_t i = 0; locker == NULL && i < table->on_source->n_leaves; i++) {
        locker = g_hash_table_lookup(left_out, GUINT_TO_POINTER(table->on_source->leaves[i]->oid));
    }
    return locker;
}

static void note_busy_tables(Snapshot *snapshot, GHashTable *left_out)
{
    for (guint i = 0; i < snapshot->tables->order->len; i++) {
        SnapshotTable *table = snapshot->tables->order->pdata[i];
        const char *locker = left_out != NULL ? find_locker(left_out, table->table) : NULL;

        table->was_busy = busy_tables_has(snapshot->busy, table->table->label);
        if (locker != NULL) {
            abort_table(snapshot, table, table_copy_locked_cause(table->table, locker));
        }
    }
}

static bool write_block(void *context, const Block *block, GError **error)
{
    const Snapshot *snapshot = context;
    TrailWriter *second = snapshot->second_writer;

    if (second != NULL && (trail_writer_lacks_room(second) || !trail_writer_sink(second, block, NULL))) {
        trail_discard(trail_writer_trail(second));
    }
    return trail_writer_sink(snapshot->writer, block, error);
}

Snapshot *snapshot_start(const CaptureContext *capture, const Pb__Cut *cut, const SnapshotInput *input, Latch *parent,
                         GError **error)
{
    g_autofree char *directory = g_strdup_printf("%s/%016" PRIx64, capture->snapshots_directory, cut->snapshot);
    TrailWriter *writer = trail_writer_open_temporary(directory, &capture->trail, error);
    SnapshotReader *reader = input->reader;

    if (writer == NULL) {
        snapshot_reader_free(reader);
        return NULL;
    }
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){.capture = capture,
                           .cut = message_copy(cut),
                           .reader = reader,
                           .busy = input->busy,
                           .failure = input->failure != NULL ? g_error_copy(input->failure) : NULL,
                           .failed_table = "",
                           .writer = writer,
                           .encoder = block_encoder_new(COMPRESS_FAST)};
    snapshot->tables = snapshot_tables_new(snapshot->cut);
    snapshot->copy = (TableCopy){reader, snapshot->cut, LOCK_WAITS_MS, take_definition, take_row, snapshot};
    note_busy_tables(snapshot, input->left_out);
    if (reader->database != NULL) {
        reader->database->latch = reader->latch;
    }
    if (input->is_for_both_hubs) {
        g_autofree char *second = g_strconcat(directory, "-standby", NULL);
        snapshot->second_writer = trail_writer_open_temporary(second, &capture->trail, NULL);
    }
    snapshot->builder = block_builder_new(&snapshot->encoder, &(Position){0}, write_block, snapshot);
    snapshot->thread = thread_start("snapshot", run, snapshot, reader->latch, parent);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    thread_free(snapshot->thread);
    block_builder_clear(&snapshot->builder);
    block_encoder_clear(&snapshot->encoder);
    trail_writer_close(snapshot->writer);
    g_clear_pointer(&snapshot->second_writer, trail_writer_close);
    snapshot_reader_free(snapshot->reader);
    snapshot_tables_free(snapshot->tables);
    message_free(snapshot->cut);
    g_clear_error(&snapshot->failure);
    g_free(snapshot);
}

Trail *snapshot_trail(const Snapshot *snapshot)
{
    return trail_writer_trail(snapshot->writer);
}

Trail *snapshot_second_trail(const Snapshot *snapshot)
{
    return snapshot->second_writer != NULL ? trail_writer_trail(snapshot->second_writer) : NULL;
}

bool snapshot_has_ended(const Snapshot *snapshot)
{
    return thread_has_ended(snapshot->thread);
}
