#include "capture/stream.h"

#include "base/text.h"
#include "capture/pgoutput.h"
#include "capture/slot.h"

#include <poll.h>

#define UNDEFINED_OBJECT "42704"
#define NOT_IN_PREREQUISITE_STATE "55000"

struct Stream {
    const CaptureSite *site;
    Database *database;
    char *server;
    uint64_t server_lsn;
    char *slot;
    char *message;
    GError *warning;
};

/* PostgreSQL 18 only warns of a missing publication, and drops the change. */
static void on_notice(void *context, const PGresult *notice)
{
    Stream *stream = context;

    if (stream->warning == NULL &&
        g_strcmp0(PQresultErrorField(notice, PG_DIAG_SQLSTATE), NOT_IN_PREREQUISITE_STATE) == 0) {
        database_fail(stream->database, notice, &stream->warning);
    }
}

Stream *stream_open(const CaptureSite *site, Latch *latch, GError **error)
{
    g_autoptr(Stream) stream = g_new0(Stream, 1);

    stream->site = site;
    stream->database = database_connect(site->dsn, CONNECT_REPLICATION, site->who, latch, error);
    g_autoptr(PGresult) system =
        stream->database != NULL ? database_query(stream->database, "IDENTIFY_SYSTEM", NULL, error) : NULL;
    if (system == NULL) {
        return NULL;
    }
    stream->server = g_strdup_printf("system %s on timeline %s", PQgetvalue(system, 0, 0), PQgetvalue(system, 0, 1));
    stream->server_lsn = result_lsn(system, 0, 2);
    PQsetNoticeReceiver(stream->database->connection, on_notice, stream);
    return g_steal_pointer(&stream);
}

void stream_close(Stream *stream)
{
    PQfreemem(stream->message);
    g_clear_pointer(&stream->database, database_close);
    g_clear_error(&stream->warning);
    g_free(stream->slot);
    g_free(stream->server);
    g_free(stream);
}

const char *stream_server(const Stream *stream)
{
    return stream->server;
}

uint64_t stream_server_lsn(const Stream *stream)
{
    return stream->server_lsn;
}

/* A slot or a publication that is gone takes changes with it. */
static bool explain_loss(const Stream *stream, GError **error)
{
    if (database_failed_with(stream->database, UNDEFINED_OBJECT) ||
        database_failed_with(stream->database, NOT_IN_PREREQUISITE_STATE)) {
        slot_hint_restart(stream->site, stream->slot, error);
    }
    return false;
}

bool stream_start(Stream *stream, const char *slot, uint64_t lsn, GError **error)
{
    g_autofree char *command = g_strdup_printf("START_REPLICATION SLOT %s LOGICAL " LSN_FORMAT
                                               " (proto_version '1', publication_names '%s', messages 'true')",
                                               slot, LSN_ARGUMENTS(lsn), slot);

    stream->slot = g_strdup(slot);
    if (database_execute(stream->database, command, NULL, error)) {
        return true;
    }
    return lsn == 0 && error_is(*error, ERROR_PROBLEM) ? error_hint(error, "trailhub prepare")
                                                       : explain_loss(stream, error);
}

static bool read_event(Cursor bytes, StreamEvent *event, GError **error)
{
    const uint8_t kind = cursor_u8(&bytes);

    event->kind = kind == 'w' ? STREAM_DATA : STREAM_KEEPALIVE;
    if (kind == 'w') {
        cursor_u64(&bytes);
    }
    event->lsn = cursor_u64(&bytes);
    event->sent_us = pgoutput_time(cursor_u64(&bytes));
    event->wants_reply = kind == 'k' && cursor_u8(&bytes) != 0;
    event->data = bytes;
    return ((kind == 'w' || kind == 'k') && !bytes.failed) ||
           error_set(error, ERROR_CORRUPT, "the source sent a replication message of kind %u that cannot be read",
                     kind);
}

static bool explain_end(Stream *stream, GError **error)
{
    g_autoptr(PGresult) result = database_finish(stream->database, error);
    return result == NULL ? explain_loss(stream, error) : error_set(error, ERROR_RETRY, "the source ended the stream");
}

bool stream_next(Stream *stream, StreamEvent *event, GError **error)
{
    PGconn *connection = stream->database->connection;

    PQfreemem(g_steal_pointer(&stream->message));
    int length = PQgetCopyData(connection, &stream->message, 1);
    if (length == 0) {
        if (!latch_check(stream->database->latch, error)) {
            return false;
        }
        if (PQconsumeInput(connection) != 1) {
            return database_fail(stream->database, NULL, error);
        }
        length = PQgetCopyData(connection, &stream->message, 1);
    }
    if (stream->warning != NULL) {
        error_pass(error, &stream->warning);
        return explain_loss(stream, error);
    }
    if (length < 0) {
        return explain_end(stream, error);
    }
    event->kind = STREAM_NOTHING;
    return length == 0 || read_event(cursor_over(stream->message, (size_t)length), event, error);
}

bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error)
{
    return latch_wait_socket(stream->database->latch, PQsocket(stream->database->connection), POLLIN, timeout_ms,
                             error);
}

bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error)
{
    /* The written, flushed and applied positions; then a time and a wish for a reply, both of which stay zero. */
    uint8_t status[1 + 4 * sizeof(uint64_t) + 1] = {'r'};
    uint8_t *at = status + 1;

    for (int i = 0; i < 3; i++) {
        at = put_integer(at, lsn, sizeof lsn);
    }
    /* Not database_flush(), which would read on while the trail is stalled. What is left goes with the next. */
    return (PQputCopyData(stream->database->connection, (const char *)status, sizeof status) >= 0 &&
            PQflush(stream->database->connection) >= 0) ||
           database_fail(stream->database, NULL, error);
}
