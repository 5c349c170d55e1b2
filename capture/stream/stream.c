#include "capture/stream/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/common/server_version.h"
#include "capture/stream/backlog_reader.h"
#include "capture/stream/pgoutput.h"
#include "capture/stream/slot_feedback.h"
#include "net/agent_runner.h"
#include "trail/block.h"

#include <poll.h>

/* A Unix socket holds only a few hundred messages, and the server would wait out a longer nap. */
enum {
    TCP_NAP_US = 4000,
    UNIX_NAP_US = 200
};

/* After a huge row, in case more follow. */
enum {
    KEEP_BUFFERS_MS = 3000
};

struct Stream {
    const ReplicationSlot *slot;
    Database *database;            /* for replication */
    Database *rounds;              /* for SQL */
    BacklogReader *backlog_reader; /* until streaming has begun */
    SlotFeedback feedback;         /* from then on */

    char *message;
    int64_t huge_row_ms; /* when the last came over these connections; 0 for never */
    GError *warning;
    GError *standby_wait; /* the first that the server has told of */
};

/* PostgreSQL 18 only warns of a missing publication, and drops the change. A warning that the server waits for a
 * standby has the same code, and either may be translated. */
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

    /* One value that cannot be converted would block the slot for good. */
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
    stream->database = connect_to(stream, CONNECT_REPLICATION, latch, error);
    stream->rounds = stream->database != NULL ? connect_to(stream, CONNECT_SQL, latch, error) : NULL;
    stream->feedback = (SlotFeedback){.slot = slot, .database = stream->rounds};
    return stream->rounds != NULL ? g_steal_pointer(&stream) : NULL;
}

void stream_close(Stream *stream)
{
    PQfreemem(stream->message);
    g_clear_pointer(&stream->backlog_reader, backlog_reader_free);
    g_clear_pointer(&stream->rounds, database_close);
    g_clear_pointer(&stream->database, database_close);
    g_clear_error(&stream->warning);
    g_clear_error(&stream->standby_wait);

    g_free(stream);
}

PGresult *stream_command(Stream *stream, const char *command, GError **error)
{
    return database_query(stream->database, command, NULL, error);
}

static bool is_too_large(const Database *database, const GError *failure)
{
    return database_failed_with(database, PROGRAM_LIMIT_EXCEEDED) ||
           (database_failed_with(database, INTERNAL_ERROR) && strstr(failure->message, "alloc request size") != NULL);
}

/* The stream cannot get past such a change, nor past a slot or a publication that is gone. */
static bool explain_loss(const Stream *stream, GError **error)
{
    const int version = PQserverVersion(stream->database->connection);

    if (is_too_large(stream->database, *error)) {
        error_prefix(error, "a change is too large for PostgreSQL to send, at over 1 GB as text: ");
        if (server_minor_to_update_to(version) != 0) {
            error_hint(error, "a bug of this release fails in the same way: first update the source to %d.%d or later",
                       version / 10000, server_minor_to_update_to(version));
        }
        error_hint(error, "shrink or delete the value on the source, or skip its table; then start afresh");
        return slot_hint_reset(stream->slot->capture->name, error);
    }
    return (database_failed_with(stream->database, UNDEFINED_OBJECT) ||
            database_failed_with(stream->database, NOT_IN_PREREQUISITE_STATE)) &&
           slot_hint_reset(stream->slot->capture->name, error);
}

void stream_start(Stream *stream, uint64_t lsn)
{
    stream->backlog_reader = backlog_reader_new(stream->slot, stream->rounds, stream->database, lsn);
}

bool stream_start_directly(Stream *stream, uint64_t lsn, GError **error)
{
    const char *name = stream->slot->name;
    g_autofree char *command = g_strdup_printf("START_REPLICATION SLOT %s LOGICAL " LSN_FORMAT
                                               " (proto_version '1', publication_names '%s', messages 'true')",
                                               name, LSN_ARGUMENTS(lsn), name);
    SlotState state;

    g_clear_pointer(&stream->backlog_reader, backlog_reader_free);
    if (!(database_execute(stream->database, command, NULL, error) || explain_loss(stream, error)) ||
        !slot_check(stream->slot, stream->rounds, lsn, &state, error)) {
        return false;
    }
    stream->feedback.slot_lsn = state.confirmed_lsn;
    return true;
}

/* libpq gives back its buffers only when a connection is closed. */
static bool holds_memory(const Stream *stream)
{
    return stream->huge_row_ms != 0 && stream->backlog_reader == NULL &&
           clock_ms() - stream->huge_row_ms >= KEEP_BUFFERS_MS;
}

static bool renew_rounds(Stream *stream, GError **error)
{
    Database *fresh = connect_to(stream, CONNECT_SQL, stream->rounds->latch, error);

    if (fresh != NULL) {
        database_close(stream->rounds);
        stream->feedback.database = stream->rounds = fresh;
        stream->huge_row_ms = 0;
    }
    return fresh != NULL;
}

bool stream_restart_if_due(Stream *stream, uint64_t read_lsn, GError **error)
{
    if (!(slot_feedback_needs_stop(&stream->feedback) || holds_memory(stream)) ||
        !slot_feedback_allows_stop(&stream->feedback)) {
        return true;
    }
    g_clear_pointer(&stream->database, database_close);
    if (!slot_feedback_take_stop(&stream->feedback, read_lsn, error) ||
        (stream->huge_row_ms != 0 && !renew_rounds(stream, error))) {
        return false;
    }
    stream->database = connect_to(stream, CONNECT_REPLICATION, stream->rounds->latch, error);
    return stream->database != NULL && stream_start_directly(stream, read_lsn, error);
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
    event->has_sequel = false;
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

static bool next_streamed(Stream *stream, StreamEvent *event, GError **error)
{
    int length = 0;

    event->kind = STREAM_NOTHING;
    if (!database_poll_copy(stream->database, &stream->message, &length, error)) {
        return false;
    }
    if (length <= 0) {
        return length == 0 || explain_end(stream, error);
    }
    const bool is_read = read_event(cursor_over(stream->message, (size_t)length), event, error);
    slot_feedback_note_progress(&stream->feedback, event->lsn);
    return is_read;
}

static bool next_caught_up(Stream *stream, StreamEvent *event, GError **error)
{
    uint64_t lsn = 0;

    return backlog_reader_next(stream->backlog_reader, event, error) &&
           (!backlog_reader_is_over(stream->backlog_reader, &lsn) ||
            (stream_start_directly(stream, lsn, error) && next_streamed(stream, event, error)));
}

bool stream_next(Stream *stream, StreamEvent *event, GError **error)
{
    if (!(stream->backlog_reader != NULL ? next_caught_up(stream, event, error)
                                         : next_streamed(stream, event, error))) {
        return false;
    }
    if (event->kind == STREAM_DATA && cursor_left(&event->data) >= HUGE_ROW_BYTES) {
        stream->huge_row_ms = clock_ms();
    }
    return stream->warning == NULL || error_pass(error, &stream->warning) ||
           slot_hint_reset(stream->slot->capture->name, error);
}

bool stream_check_standbys(const Stream *stream, GError **error)
{
    return stream->standby_wait == NULL || error_copy(error, stream->standby_wait);
}

bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error)
{
    const Database *database = stream->backlog_reader != NULL ? stream->rounds : stream->database;

    return (stream->backlog_reader != NULL && backlog_reader_is_ready(stream->backlog_reader)) ||
           latch_wait_socket(database->latch, PQsocket(database->connection), POLLIN, timeout_ms, error);
}

void stream_nap(const Stream *stream, int64_t most_us)
{
    const char first = PQhost(stream->database->connection)[0];
    const int64_t nap_us = stream->backlog_reader != NULL || first == '/' || first == '@' ? UNIX_NAP_US : TCP_NAP_US;

    g_usleep((gulong)MIN(nap_us, most_us));
}

bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error)
{
    if (stream->backlog_reader != NULL) {
        backlog_reader_acknowledge(stream->backlog_reader, lsn);
        return true;
    }
    return slot_feedback_send(&stream->feedback, stream->database, lsn, error);
}
