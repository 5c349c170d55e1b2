#include "base/text.h"
#include "base/thread.h"
#include "cli/common/client.h"
#include "trail/seed_file.h"
#include "trail/snapshot_receiver.h"

#include <inttypes.h>
#include <stdio.h>

/* The event loop talks to the hub, and a thread writes each part. The hub sends the next only after its receipt. */
typedef struct {
    SeedWriter *writer;
    Latch *latch;
    Thread *thread;
    uint64_t rows;
    uint64_t tables;

    /* The thread's, for one part. */
    Connection *conn;
    Pb__SeedPart *part;
    Pb__SeedReceipt *receipt;
    bool has_open_table; /* the receipt's last table has not ended yet */
    uint64_t open_rows;
} SeedCreation;

static void close_table(SeedCreation *creation, bool is_whole)
{
    if (creation->has_open_table && is_whole) {
        creation->rows += creation->open_rows;
        creation->tables++;
    } else if (creation->has_open_table) {
        creation->receipt->n_tables--;
    }
    creation->has_open_table = false;
    creation->open_rows = 0;
}

static bool count_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    SeedCreation *creation = context;
    Pb__SeedReceipt *receipt = creation->receipt;

    creation->open_rows += record->kind == RECORD_INSERT;
    if (record->kind == RECORD_DEFINITION) {
        close_table(creation, true);
        MESSAGE_APPEND(receipt, tables, record->table);
        creation->has_open_table = true;
    } else if (record->kind == RECORD_TABLE_ABORT) {
        close_table(creation, receipt->n_tables == 0 || receipt->tables[receipt->n_tables - 1] != record->table);
        message_take_text(&receipt->cause, record_read_text(record));
    }
    return true;
}

static bool write_block(void *context, const Block *block, Cursor records G_GNUC_UNUSED, GError **error)
{
    return seed_writer_append(((SeedCreation *)context)->writer, block, error);
}

static bool receive_part(SeedCreation *creation, GError **error)
{
    const SenderLink link = {(ConnectionFinder)connection_ref, creation->conn, creation->latch, 0};
    g_autoptr(SnapshotStream) stream =
        snapshot_stream_open(&(SnapshotStreamOptions){link, creation->part->source, .name = creation->part->snapshot});
    g_auto(SnapshotReceiver) snapshot = {.visit = count_record, .context = creation};

    if (!seed_writer_begin_part(creation->writer, creation->part, error) ||
        !snapshot_receiver_run(&snapshot, stream, write_block, creation, error)) {
        return false;
    }
    if (snapshot.end == NULL || snapshot.end->outcome == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        return error_copy(error, snapshot.cause);
    }
    close_table(creation, snapshot.cause == NULL);
    if (snapshot.cause != NULL) {
        message_take_text(&creation->receipt->cause, g_strdup(snapshot.cause->message));
    }
    return true;
}

/* The hub ends the command with a failure that it hears of. */
static bool write_part(void *context, Latch *latch G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    SeedCreation *creation = context;
    g_autoptr(GError) failure = NULL;

    creation->receipt->has_failed = !receive_part(creation, &failure);
    if (failure != NULL) {
        message_take_text(&creation->receipt->cause, g_strdup(failure->message));
    }
    CONNECTION_SEND(creation->conn, SEED_RECEIPT, seed_receipt, creation->receipt);
    return true;
}

static void forget_part(SeedCreation *creation)
{
    g_clear_pointer(&creation->thread, thread_free);
    g_clear_pointer(&creation->conn, connection_unref);
    g_clear_pointer(&creation->part, message_free);
    g_clear_pointer(&creation->receipt, message_free);
}

static void on_part(void *context, Connection *conn, const void *part)
{
    SeedCreation *creation = context;

    forget_part(creation);
    creation->conn = connection_ref(conn);
    creation->part = message_copy(part);
    creation->receipt = MESSAGE_NEW(seed_receipt);
    creation->thread = thread_start("seed", write_part, creation, creation->latch, NULL);
}

bool command_seed_create(const Invocation *invocation, GError **error)
{
    const Identity operator_identity = identity_of(ROLE_OPERATOR, NULL);
    char *spoke = invocation->arguments[0];
    const char *path = invocation->arguments[1];
    g_autoptr(SeedWriter) writer =
        seed_writer_open(path, spoke, invocation->config->data_dir, &operator_identity, error);
    g_autoptr(Latch) latch = latch_new();
    SeedCreation creation = {.writer = writer, .latch = latch};
    Pb__SeedRequest request = PB__SEED_REQUEST__INIT;

    request.spoke = spoke;
    const Exchange exchange = {REQUEST(SEED_REQUEST, seed_request, &request),
                               .timeout_ms = invocation->timeout_ms,
                               .part = PB__FRAME__BODY_SEED_PART,
                               .on_part = on_part,
                               .context = &creation,
                               .cleans_up = true};
    const bool is_complete = writer != NULL && client_collect(invocation->config, exchange, error);
    forget_part(&creation);
    if (!is_complete || !seed_writer_finish(writer, error)) {
        return false;
    }
    g_autofree char *size = text_size(seed_writer_bytes(writer));
    printf("%s has %" PRIu64 " row%s of %" PRIu64 " table%s for spoke %s, in %s\n", path, creation.rows,
           creation.rows == 1 ? "" : "s", creation.tables, creation.tables == 1 ? "" : "s", spoke, size);
    printf("carry it to the site, and run there: trailhub seed import %s FILE\n", spoke);
    return true;
}

bool command_seed_import(const Invocation *invocation, GError **error)
{
    const char *spoke = invocation->arguments[0];
    Identity identity;

    if (!identity_parse(role_name(ROLE_SPOKE), spoke, &identity)) {
        error_set(error, ERROR_CONFIG, "%.64s is not the name of a spoke", spoke);
        return error_hint(error, "name the spoke first, and then the file");
    }
    if (!seed_file_import(invocation->arguments[1], spoke, invocation->config->data_dir, error)) {
        return false;
    }
    printf("spoke %s will load from this file once it reaches the hub; you can delete the file\n", spoke);
    return true;
}
