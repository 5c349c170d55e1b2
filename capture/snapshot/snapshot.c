#include "capture/snapshot/snapshot.h"

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/common/table_reader.h"
#include "capture/snapshot/descendants.sql.h"
#include "capture/snapshot/snapshot_check.sql.h"
#include "capture/snapshot/snapshot_labels.sql.h"
#include "plan/capture_config.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"
#include "proto/record.h"
#include "routing/snapshot/snapshot_jobs.h"
#include "trail/block_builder.h"
#include "trail/writer.h"

#include <inttypes.h>

struct Snapshot {
    const CaptureContext *capture;
    Pb__Cut *cut;
    GArray *tables; /* indexes into the plan */
    SnapshotReader *reader;
    GError *failure;
    char *failed_table; /* borrowed */
    TrailWriter *writer;
    BlockEncoder encoder;
    BlockBuilder builder;
    Thread *thread;
    uint64_t rows;
    uint32_t index; /* of the table that is being copied */
};

SnapshotReader *snapshot_reader_new(void)
{
    return g_memdup2(&(SnapshotReader){.latch = latch_new()}, sizeof(SnapshotReader));
}

bool snapshot_reader_connect(SnapshotReader *reader, const CaptureContext *capture, Latch *latch, GError **error)
{
    g_autoptr(Database) second = database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error);

    reader->database = second != NULL ? database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error) : NULL;
    if (reader->database != NULL) {
        reader->watchdog =
            lock_watchdog_start(reader->database, reader->latch, g_steal_pointer(&second), LOCK_WATCHDOG_END_SESSION);
    }
    return reader->database != NULL;
}

void snapshot_reader_disconnect(SnapshotReader *reader, GError **failure)
{
    if (reader->watchdog != NULL && failure != NULL && *failure != NULL) {
        lock_watchdog_explain(reader->watchdog, failure);
    }
    g_clear_pointer(&reader->database, database_close);
    g_clear_pointer(&reader->watchdog, lock_watchdog_free);
}

void snapshot_reader_free(SnapshotReader *reader)
{
    snapshot_reader_disconnect(reader, NULL);
    latch_free(reader->latch);
    g_free(reader);
}

static const Pb__Table *table_at(const Snapshot *snapshot, guint i)
{
    return snapshot->cut->plan->tables[g_array_index(snapshot->tables, uint32_t, i)];
}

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

static bool lock_tables(Snapshot *snapshot, GError **error)
{
    g_autoptr(GString) locks = g_string_new("SELECT");
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) names = array_new();
    Pb__SnapshotStart start = PB__SNAPSHOT_START__INIT;

    for (guint i = 0; i < snapshot->tables->len; i++) {
        const Pb__Table *table = table_at(snapshot, i);
        for (size_t k = 0; k < table->on_source->n_leaves; k++) {
            g_autofree char *name =
                quoted_table(table->on_source->leaves[k]->schema, table->on_source->leaves[k]->name);
            g_string_append_printf(locks, "; LOCK TABLE ONLY %s IN ACCESS SHARE MODE", name);
            array_add(names, name);
            array_add_number(oids, table->on_source->leaves[k]->oid);
        }
    }
    if (!database_execute(snapshot->reader->database, locks->str, NULL, error)) {
        return false;
    }
    g_autoptr(PGresult) check =
        database_query(snapshot->reader->database, SNAPSHOT_CHECK_SQL, PARAMETERS(oids->str, names->str), error);
    if (check == NULL || !result_bool(check, 0, 0)) {
        return check != NULL &&
               error_set(error, ERROR_RETRY, "a table was rewritten or renamed before it could be locked");
    }
    start.estimated_rows = (uint64_t)result_integer(check, 0, 1);
    record_write_message(snapshot->builder.records, RECORD_SNAPSHOT_START, 0, &start);
    return true;
}

static bool take_row(void *context, const Value *row, GError **error)
{
    Snapshot *snapshot = context;

    record_write_row(snapshot->builder.records, RECORD_INSERT, snapshot->index, row,
                     snapshot->cut->plan->tables[snapshot->index]->n_columns);
    snapshot->rows++;
    return snapshot->builder.records->len < snapshot->encoder.full_bytes ||
           (end_block(snapshot, error) && trail_writer_await_room(snapshot->writer, snapshot->reader->latch, error));
}

static bool check_labels(Database *database, const Pb__Table *table, GError **error)
{
    bool has_labels = false;

    for (size_t i = 0; i < table->n_columns; i++) {
        has_labels = has_labels || table->columns[i]->n_labels > 0;
    }
    if (!has_labels) {
        return true;
    }
    g_autoptr(PGresult) changed = database_query_prepared(database, SNAPSHOT_LABELS_SQL, PARAMETERS(NULL), error);
    return changed != NULL && (!result_bool(changed, 0, 0) ||
                               error_set(error, ERROR_RETRY, "a label of an enum was renamed during the copy"));
}

/* The query locks each relation and all its indexes, and the server's lock table is shared with the application. */
enum {
    MOST_RELATIONS = 200
};

/* Lets `verify` read a table through its parent. PostgreSQL then decides which partitions and children belong to it,
 * which checks the plan's list of leaves.
 *
 * Sets `*from` to a FROM clause, without its keyword, for all the table's rows in the connection's snapshot. Leaves it
 * NULL if the leaves must be read one by one: the table has no descendants or too many, a child has its own entry, or
 * the user may not read the parent. */
static bool parent_query_make(Database *database, const Pb__Spec *spec, const Pb__Table *table, char **from,
                              GError **error)
{
    enum {
        OID,
        SCHEMA,
        NAME,
        IS_ITS_OWN,
        IS_READABLE
    };
    g_autofree char *oid = g_strdup_printf("%u", table->oid);
    g_autoptr(PGresult) tree = database_query_prepared(database, DESCENDANTS_SQL, PARAMETERS(oid, table->label), error);
    g_autoptr(GString) oids = array_new();
    bool can_read = PQntuples(tree) > 1 && PQntuples(tree) <= MOST_RELATIONS;

    for (int row = 0; can_read && row < PQntuples(tree); row++) {
        array_add(oids, PQgetvalue(tree, row, OID));
        can_read = result_bool(tree, row, IS_READABLE) &&
                   (result_bool(tree, row, IS_ITS_OWN) ||
                    spec_entry(spec, PQgetvalue(tree, row, SCHEMA), PQgetvalue(tree, row, NAME)) == NULL);
    }
    /* Without this condition, the query would also read the older rows of a table that was attached after the
     * snapshot. */
    *from = can_read ? g_strdup_printf("%s WHERE tableoid = ANY ('%s')", table->label, oids->str) : NULL;
    return tree != NULL;
}

static bool copy_rows(Snapshot *snapshot, const Pb__Table *table, GError **error)
{
    Database *database = snapshot->reader->database;
    g_autofree char *parent = NULL;
    bool copied = snapshot->cut->purpose != PB__PURPOSE__VERIFY ||
                  parent_query_make(database, snapshot->cut->plan->spec, table, &parent, error);
    TableRead read = {table, .column_count = table->n_columns, .fraction = 1, .from = parent};

    if (parent != NULL) {
        return table_read(database, &read, take_row, snapshot, error);
    }
    for (size_t i = 0; copied && i < table->on_source->n_leaves; i++) {
        read.leaf = table->on_source->leaves[i];
        copied = table_read(database, &read, take_row, snapshot, error);
    }
    return copied;
}

static bool copy_table(Snapshot *snapshot, uint32_t index, GError **error)
{
    const Pb__Table *table = snapshot->cut->plan->tables[index];
    g_autoptr(Pb__TableDefinition) definition = snapshot->cut->purpose == PB__PURPOSE__LOAD
                                                    ? definition_read(snapshot->reader->database, table, error)
                                                    : MESSAGE_NEW(table_definition);
    bool copied = definition != NULL;

    if (copied) {
        record_write_message(snapshot->builder.records, RECORD_DEFINITION, index, definition);
    }
    snapshot->index = index;
    copied = copied && copy_rows(snapshot, table, error) && check_labels(snapshot->reader->database, table, error);
    snapshot->failed_table = copied ? "" : table->label;
    return copied || error_prefix(error, "reading %s on the source: ", table->label);
}

static void report_failure(Snapshot *snapshot, Pb__SnapshotEnd *end)
{
    const Database *database = snapshot->reader->database;
    /* If a table or column was dropped or renamed after the snapshot, the next plan will not have it, so a new try
     * works. */
    const bool is_outdated = database != NULL && (database_failed_with(database, UNDEFINED_TABLE) ||
                                                  database_failed_with(database, UNDEFINED_COLUMN));

    if (database != NULL && database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
        error_hint(&snapshot->failure,
                   "%s needs SELECT on each table and partition, USAGE on its schema, and BYPASSRLS if it has row "
                   "security; `trailhub check` prints the statements",
                   PQuser(database->connection));
    }
    snapshot_reader_disconnect(snapshot->reader, &snapshot->failure);
    const bool is_temporary =
        is_outdated || error_is(snapshot->failure, ERROR_RETRY) || error_is(snapshot->failure, ERROR_FULL);
    end->outcome = is_temporary ? PB__SNAPSHOT_END__OUTCOME__ABORTED : PB__SNAPSHOT_END__OUTCOME__FAILED;
    end->cause = snapshot->failure->message;
    end->table = snapshot->failed_table;
    log_error(snapshot->capture->who, "gave up a load", snapshot->failure);
}

static bool run(void *context, Latch *latch G_GNUC_UNUSED, GError **error)
{
    Snapshot *snapshot = context;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;
    g_autoptr(GPtrArray) labels = g_ptr_array_new();

    block_builder_begin(&snapshot->builder, &(Position){.epoch = snapshot->cut->snapshot, .sequence = 1});
    bool copied = snapshot->failure == NULL && lock_tables(snapshot, &snapshot->failure);
    for (guint i = 0; copied && i < snapshot->tables->len; i++) {
        copied = copy_table(snapshot, g_array_index(snapshot->tables, uint32_t, i), &snapshot->failure);
        g_ptr_array_add(labels, table_at(snapshot, i)->label);
    }
    if (copied) {
        end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
        g_autofree char *list = text_list(labels, TEXT_LIST_BRIEF);
        log_info(snapshot->capture->who, "copied %" PRIu64 " row%s of %u table%s: %s", snapshot->rows,
                 snapshot->rows == 1 ? "" : "s", labels->len, labels->len == 1 ? "" : "s", list);
        snapshot_reader_disconnect(snapshot->reader, NULL);
    } else {
        report_failure(snapshot, &end);
    }
    record_write_message(snapshot->builder.records, RECORD_SNAPSHOT_END, 0, &end);
    if (!end_block(snapshot, error)) {
        trail_discard(snapshot_trail(snapshot));
        return false;
    }
    return true;
}

/* Anchors come before their dependent tables. */
static GArray *choose_tables(const Pb__Cut *cut)
{
    g_autoptr(SnapshotJobs) jobs = snapshot_jobs_new(cut);
    g_autoptr(GArray) order = plan_by_rank(cut->plan);
    GArray *tables = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < order->len; i++) {
        if (jobs->is_read[g_array_index(order, uint32_t, i)]) {
            g_array_append_val(tables, g_array_index(order, uint32_t, i));
        }
    }
    return tables;
}

Snapshot *snapshot_start(const CaptureContext *capture, const Pb__Cut *cut, SnapshotReader *reader,
                         const GError *failure, Latch *parent, GError **error)
{
    g_autofree char *directory = g_strdup_printf("%s/%016" PRIx64, capture->snapshots_directory, cut->snapshot);
    TrailWriter *writer = trail_writer_open_temporary(directory, &capture->trail, error);

    if (writer == NULL) {
        snapshot_reader_free(reader);
        return NULL;
    }
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){.capture = capture,
                           .cut = message_copy(cut),
                           .tables = choose_tables(cut),
                           .reader = reader,
                           .failure = failure != NULL ? g_error_copy(failure) : NULL,
                           .failed_table = "",
                           .writer = writer,
                           .encoder = block_encoder_new(COMPRESS_FAST)};
    if (reader->database != NULL) {
        reader->database->latch = reader->latch;
    }
    snapshot->builder = block_builder_new(&snapshot->encoder, &(Position){0}, trail_writer_sink, writer);
    snapshot->thread = thread_start("snapshot", run, snapshot, snapshot->reader->latch, parent);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    thread_free(snapshot->thread);
    block_builder_clear(&snapshot->builder);
    block_encoder_clear(&snapshot->encoder);
    trail_writer_close(snapshot->writer);
    snapshot_reader_free(snapshot->reader);
    g_array_unref(snapshot->tables);
    message_free(snapshot->cut);
    g_clear_error(&snapshot->failure);
    g_free(snapshot);
}

Trail *snapshot_trail(const Snapshot *snapshot)
{
    return trail_writer_trail(snapshot->writer);
}

bool snapshot_has_ended(const Snapshot *snapshot)
{
    return thread_has_ended(snapshot->thread);
}
