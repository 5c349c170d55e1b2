#include "capture/stream/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/common/server_version.h"
#include "capture/stream/backlog_reader.h"
#include "capture/stream/pgoutput.h"
#include "capture/stream/read_ahead.h"
#include "capture/stream/slot_feedback.h"
#include "net/agent_runner.h"
#include "trail/block.h"

#include <poll.h>

enum {
    TCP_NAP_US = 4000,
    UNIX_NAP_US = 200,   /* a Unix socket holds only a few hundred messages, so a longer nap would block the server */
    SESSION_END_MS = 20, /* the server ends its sessions one after another */
    SHUTDOWN_MS = 2000,
    LAST_QUERY_MS = 250,
    KEEP_BUFFERS_MS = 3000 /* after a huge row, in case more come */
};

struct Stream {
    const ReplicationSlot *slot;
    Database *replication;
    Database *sql;
    BacklogReader *backlog; /* until streaming has begun */
    SlotFeedback feedback;  /* from then on */

    char *message;
    ReadAhead ahead;
    int64_t huge_row_ms; /* when the last huge row came over these connections; 0 for never */
    int64_t shutdown_ms; /* when the source was seen to shut down; 0 before that */
    GError *warning;
    GError *standby_wait; /* the server's first warning that it waits for a standby */
};

/* If the publication is missing, PostgreSQL 18 only warns, and drops the change. The warning that the server waits for
 * a standby has the same code, and both texts may be translated. */
static void on_notice(void *context, const PGresult *notice)
{
    Stream *stream = context;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    if (strstr(message, "synchronized_standby_slots") != NULL) {
        if (stream->standby_wait == NULL) {
            error_set(&stream->standby_wait, ERROR_RETRY, "%s", message);
            error_hint(&stream->standby_wait, ABSENT_STANDBY_HINT);
            log_error(stream->slot->capture->who, "waits for a standby of the source", stream->standby_wait);
        }
    } else if (stream->warning == NULL &&
               g_strcmp0(PQresultErrorField(notice, PG_DIAG_SOURCE_FILE), "pgoutput.c") == 0 &&
               g_strcmp0(PQresultErrorField(notice, PG_DIAG_SQLSTATE), NOT_IN_PREREQUISITE_STATE) == 0) {
        error_set(&stream->warning, ERROR_PROBLEM, "the source has dropped a change: %s", message);
    }
}

static Database *connect_to(Stream *stream, ConnectMode mode, Latch *latch, GError **error)
{
    g_autoptr(Database) database =
        database_connect(stream->slot->capture->dsn, mode, stream->slot->capture->who, latch, error);

    /* Use the server's encoding. A single value that cannot be converted would block the slot for ever. */
    if (database == NULL ||
        !database_execute(database, "SELECT set_config('client_encoding', getdatabaseencoding(), false)", NULL,
                          error)) {
        return NULL;
    }
    PQsetNoticeReceiver(database->connection, on_notice, stream);
    return g_steal_pointer(&database);
}

Stream *stream_open(const ReplicationSlot *slot, Latch *latch, GError **error)
{
    g_autoptr(Stream) stream = g_new0(Stream, 1);

    stream->slot = slot;
    stream->replication = connect_to(stream, CONNECT_REPLICATION, latch, error);
    stream->sql = stream->replication != NULL ? connect_to(stream, CONNECT_SQL, latch, error) : NULL;
    stream->feedback = (SlotFeedback){.slot = slot, .database = stream->sql};
    return stream->sql != NULL ? g_steal_pointer(&stream) : NULL;
}

void stream_close(Stream *stream)
{
    PQfreemem(stream->message);
    read_ahead_clear(&stream->ahead);
    g_clear_pointer(&stream->backlog, backlog_reader_free);
    g_clear_pointer(&stream->sql, database_close);
    g_clear_pointer(&stream->replication, database_close);
    g_clear_error(&stream->warning);
    g_clear_error(&stream->standby_wait);
    g_free(stream);
}

PGresult *stream_command(Stream *stream, const char *command, GError **error)
{
    return database_query(stream->replication, command, NULL, error);
}

/* The stream cannot get past a change that is too large, nor continue without its slot or publication. */
static bool add_loss_hints(const Stream *stream, GError **error)
{
    const int version = PQserverVersion(stream->replication->connection);

    if (database_failed_with(stream->replication, PROGRAM_LIMIT_EXCEEDED) ||
        (database_failed_with(stream->replication, INTERNAL_ERROR) &&
         strstr((*error)->message, "alloc request size") != NULL)) {
        error_prefix(error, "a change is too large for PostgreSQL to send, at over 1 GB as text: ");
        if (server_minor_to_update_to(version) != 0) {
            error_hint(
                error,
                "this PostgreSQL version has a bug with the same symptom, so first update the source to %d.%d or later",
                version / 10000, server_minor_to_update_to(version));
        }
        error_hint(error, "shrink or delete the value on the source, or skip its table; then start again");
        return slot_hint_reset(stream->slot->capture->name, error);
    }
    return (database_failed_with(stream->replication, UNDEFINED_OBJECT) ||
            database_failed_with(stream->replication, NOT_IN_PREREQUISITE_STATE)) &&
           slot_hint_reset(stream->slot->capture->name, error);
}

void stream_start(Stream *stream, uint64_t lsn)
{
    stream->backlog = backlog_reader_new(stream->slot, stream->sql, stream->replication, lsn);
}

bool stream_start_directly(Stream *stream, uint64_t lsn, GError **error)
{
    const char *name = stream->slot->name;
    g_autofree char *command = g_strdup_printf("START_REPLICATION SLOT %s LOGICAL " LSN_FORMAT
                                               " (proto_version '1', publication_names '%s', messages 'true')",
                                               name, LSN_ARGUMENTS(lsn), name);
    SlotState state;

    g_clear_pointer(&stream->backlog, backlog_reader_free);
    if (!(database_execute(stream->replication, command, NULL, error) || add_loss_hints(stream, error)) ||
        !slot_check(stream->slot, stream->sql, lsn, &state, error)) {
        return false;
    }
    stream->feedback.slot_lsn = state.confirmed_lsn;
    return true;
}

bool stream_restart_if_due(Stream *stream, uint64_t read_lsn, GError **error)
{
    /* libpq frees its buffers only when a connection is closed. */
    const bool has_large_buffers =
        stream->huge_row_ms != 0 && stream->backlog == NULL && clock_ms() - stream->huge_row_ms >= KEEP_BUFFERS_MS;

    if (stream->ahead.events != NULL || !slot_feedback_stop_is_due(&stream->feedback, has_large_buffers)) {
        return true;
    }
    g_clear_pointer(&stream->replication, database_close);
    if (!slot_feedback_take_stop(&stream->feedback, read_lsn, error)) {
        return false;
    }
    Latch *latch = stream->sql->latch;
    if (stream->huge_row_ms != 0) {
        stream->huge_row_ms = 0;
        database_close(stream->sql);
        stream->feedback.database = stream->sql = connect_to(stream, CONNECT_SQL, latch, error);
    }
    stream->replication = stream->sql != NULL ? connect_to(stream, CONNECT_REPLICATION, latch, error) : NULL;
    return stream->replication != NULL && stream_start_directly(stream, read_lsn, error);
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
    event->more_follows = false;
    event->data = bytes;
    return ((kind == 'w' || kind == 'k') && !bytes.failed) ||
           error_set(error, ERROR_CORRUPT, "the source sent a replication message of kind %u that cannot be read",
                     kind);
}

static bool next_streamed(Stream *stream, StreamEvent *event, GError **error)
{
    int length = 0;

    event->kind = STREAM_NOTHING;
    if (!database_poll_copy(stream->replication, &stream->message, &length, error)) {
        return false;
    }
    if (length < 0) {
        g_autoptr(PGresult) result = database_finish(stream->replication, error);
        return result == NULL ? add_loss_hints(stream, error)
                              : error_set(error, ERROR_RETRY, "the source ended the stream");
    }
    if (length == 0) {
        return true;
    }
    const bool is_read = read_event(cursor_over(stream->message, (size_t)length), event, error);
    slot_feedback_note_progress(&stream->feedback, event->lsn);
    return is_read;
}

static bool receive_event(Stream *stream, StreamEvent *event, GError **error)
{
    uint64_t lsn = 0;

    if (stream->backlog != NULL &&
        (!backlog_reader_next(stream->backlog, event, error) ||
         (backlog_reader_is_over(stream->backlog, &lsn) && !stream_start_directly(stream, lsn, error)))) {
        return false;
    }
    if (stream->backlog == NULL && !next_streamed(stream, event, error)) {
        return false;
    }
    if (event->kind == STREAM_DATA && cursor_left(&event->data) >= HUGE_ROW_BYTES) {
        stream->huge_row_ms = clock_ms();
    }
    return stream->warning == NULL || error_pass(error, &stream->warning) ||
           slot_hint_reset(stream->slot->capture->name, error);
}

bool stream_next(Stream *stream, StreamEvent *event, GError **error)
{
    return (stream->ahead.events != NULL && read_ahead_take(&stream->ahead, event)) ||
           receive_event(stream, event, error);
}

bool stream_peek(Stream *stream, StreamEvent *event, GError **error)
{
    if (read_ahead_peek(&stream->ahead, event)) {
        return true;
    }
    if (!receive_event(stream, event, error)) {
        return false;
    }
    if (event->kind != STREAM_NOTHING) {
        read_ahead_add(&stream->ahead, event);
    }
    return true;
}

bool stream_check_standbys(const Stream *stream, GError **error)
{
    return stream->standby_wait == NULL || error_copy(error, stream->standby_wait);
}

bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error)
{
    const Database *database = stream->backlog != NULL ? stream->sql : stream->replication;

    return (stream->backlog != NULL && backlog_reader_is_ready(stream->backlog)) ||
           latch_wait_socket(database->latch, PQsocket(database->connection), POLLIN, timeout_ms, error);
}

void stream_nap(const Stream *stream, int64_t most_us)
{
    const char first = PQhost(stream->replication->connection)[0];
    const int64_t nap_us = stream->backlog != NULL || first == '/' || first == '@' ? UNIX_NAP_US : TCP_NAP_US;

    g_usleep((gulong)MIN(nap_us, most_us));
}

bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error)
{
    if (stream->backlog != NULL) {
        backlog_reader_acknowledge(stream->backlog, lsn);
        return true;
    }
    g_autoptr(GError) failure = NULL;
    return slot_feedback_send(&stream->feedback, stream->replication, lsn, &failure) ||
           (stream_outlasts(stream, &failure, error) &&
            slot_feedback_send(&stream->feedback, stream->replication, lsn, error));
}

/* A server that shuts down ends its ordinary sessions, and accepts no new one. */
static bool is_shutting_down(const Stream *stream)
{
    Database *sql = stream->sql;
    const CaptureContext *capture = stream->slot->capture;
    g_autoptr(GError) failure = NULL;

    if (PQstatus(sql->connection) == CONNECTION_OK &&
        (!latch_sleep(sql->latch, SESSION_END_MS, NULL) || database_check_idle(sql, &failure))) {
        return false;
    }
    g_clear_error(&failure);
    g_autoptr(Database) another = database_connect(capture->dsn, CONNECT_SQL, capture->who, sql->latch, &failure);
    return error_is(failure, ERROR_RETRY) && !latch_is_cancelled(sql->latch);
}

bool stream_outlasts(Stream *stream, GError **failure, GError **error)
{
    if (stream->shutdown_ms == 0 && stream->backlog == NULL && error_is(*failure, ERROR_RETRY) &&
        PQstatus(stream->replication->connection) == CONNECTION_OK && is_shutting_down(stream)) {
        stream->shutdown_ms = clock_ms();
        stream->feedback.is_shutting_down = true;
    }
    return (stream->shutdown_ms != 0 && clock_ms() - stream->shutdown_ms < SHUTDOWN_MS) || error_pass(error, failure);
}

void stream_acknowledge_last(Stream *stream, uint64_t lsn)
{
    if (stream->backlog != NULL || stream->replication == NULL || stream->sql == NULL ||
        PQtransactionStatus(stream->sql->connection) != PQTRANS_IDLE) {
        return;
    }
    g_autoptr(Latch) uncancelled = latch_new();
    g_autoptr(GError) ignored = NULL;
    Latch *own = stream->sql->latch;

    stream->sql->latch = uncancelled;
    stream->sql->deadline_ms = clock_ms() + LAST_QUERY_MS;
    stream->feedback.asked_ms = 0;
    G_GNUC_UNUSED const bool is_sent = slot_feedback_send(&stream->feedback, stream->replication, lsn, &ignored);
    stream->sql->latch = own;
}
