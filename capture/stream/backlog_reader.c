#include "capture/stream/backlog_reader.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/common/server_version.h"
#include "postgres/client/quote.h"

enum {
    WORTHWHILE_BYTES = 8 << 20, /* of WAL */
    ROUND_BYTES = 256 << 20,    /* of WAL */
    COPY_HEADER_BYTES = 19,
    COPY_TRAILER = 0xFFFF
};

typedef enum {
    DECIDING,
    DECODING, /* the round's statement is sent */
    COPYING,
    SYNCING, /* the round is read, but not yet acknowledged */
    OVER,
} RoundPhase;

struct BacklogReader {
    const ReplicationSlot *slot;
    Database *rounds;
    Database *slot_database;
    RoundPhase phase;
    uint64_t lsn; /* acknowledged */
    uint64_t round_start_lsn;
    uint64_t round_end_lsn;
    bool more_follows;     /* another round is likely */
    int64_t source_now_us; /* 0 until the round's first row */
    char *row;
};

BacklogReader *backlog_reader_new(const ReplicationSlot *slot, Database *rounds, Database *slot_database, uint64_t lsn)
{
    const bool advances_safely = server_version_check(PQserverVersion(rounds->connection), NULL);
    BacklogReader *reader = g_new(BacklogReader, 1);

    *reader = (BacklogReader){slot, rounds, slot_database, advances_safely ? DECIDING : OVER, .lsn = lsn};
    return reader;
}

void backlog_reader_free(BacklogReader *reader)
{
    PQfreemem(reader->row);
    g_free(reader);
}

bool backlog_reader_is_over(const BacklogReader *reader, uint64_t *lsn)
{
    *lsn = reader->lsn;
    return reader->phase == OVER;
}

bool backlog_reader_is_ready(const BacklogReader *reader)
{
    return reader->phase == DECIDING;
}

void backlog_reader_acknowledge(BacklogReader *reader, uint64_t lsn)
{
    reader->lsn = lsn;
    if (reader->phase == SYNCING && lsn >= reader->round_end_lsn) {
        reader->phase = DECIDING;
    }
}

static uint64_t round_bytes(const BacklogReader *reader, const SlotState *state)
{
    const uint64_t backlog = state->server_lsn > reader->lsn ? state->server_lsn - reader->lsn : 0;
    /* The first round is small, because the targets are idle until it arrives. Each round then keeps them busy while
     * one of twice its size is read. */
    const uint64_t first = CLAMP(backlog / 7 + 1, WORTHWHILE_BYTES, ROUND_BYTES / 4);
    const uint64_t doubled = 2 * (reader->round_end_lsn - reader->round_start_lsn);

    return MIN(backlog, doubled == 0 ? first : MIN(doubled, ROUND_BYTES));
}

/* A long transaction holds the restart point back, and each round would read all that WAL again. This test also limits
 * the size of any transaction in a round. */
static bool is_worthwhile(const BacklogReader *reader, const SlotState *state)
{
    return round_bytes(reader, state) >= WORTHWHILE_BYTES &&
           state->confirmed_lsn - state->restart_lsn <= 2 * round_bytes(reader, state);
}

/* The SQL function starts where the slot stands. */
static bool move_slot(BacklogReader *reader, SlotState *state, GError **error)
{
    return state->confirmed_lsn == reader->lsn ||
           (slot_advance(reader->slot, reader->slot_database, reader->lsn, error) &&
            slot_check(reader->slot, reader->slot_database, reader->lsn, state, error));
}

static bool limit_rounds(BacklogReader *reader)
{
    /* The messages spill to a file past work_mem, and compressed values can make them far larger than their WAL. */
    static const char limits[] =
        "SELECT set_config('work_mem', least(256 * 1024, greatest(4096, setting::int8 * 2))::text, false) "
        "FROM pg_settings WHERE name = 'shared_buffers'; "
        "SELECT set_config('temp_file_limit', '512MB', false) FROM pg_settings "
        "WHERE name = 'temp_file_limit' AND setting::int8 NOT BETWEEN 0 AND 512 * 1024";
    g_autoptr(GError) failure = NULL;

    if (database_execute(reader->rounds, limits, NULL, &failure)) {
        return true;
    }
    if (database_failed_with(reader->rounds, INSUFFICIENT_PRIVILEGE)) {
        g_autofree char *user = quoted_identifier(PQuser(reader->rounds->connection));
        error_hint(&failure, "to read it faster: ALTER ROLE %s SET temp_file_limit = '512MB'", user);
    }
    log_error(reader->slot->capture->who, "streams its backlog", failure);
    return false;
}

static bool begin_round(BacklogReader *reader, GError **error)
{
    SlotState state;

    reader->phase = OVER;
    if (!slot_check(reader->slot, reader->slot_database, reader->lsn, &state, error) ||
        (is_worthwhile(reader, &state) && !move_slot(reader, &state, error))) {
        return false;
    }
    if (!is_worthwhile(reader, &state) || state.confirmed_lsn != reader->lsn || !limit_rounds(reader)) {
        return true;
    }
    reader->phase = DECODING;
    reader->round_end_lsn = reader->lsn + round_bytes(reader, &state);
    reader->round_start_lsn = reader->lsn;
    reader->more_follows = state.server_lsn >= reader->round_end_lsn + WORTHWHILE_BYTES;
    reader->source_now_us = 0;
    g_autofree char *sql =
        g_strdup_printf("COPY (SELECT lsn, data FROM pg_logical_slot_peek_binary_changes('%s', '" LSN_FORMAT
                        "', NULL, 'proto_version', '1', "
                        "'publication_names', '%s', 'messages', 'true')) TO STDOUT (FORMAT binary)",
                        reader->slot->name, LSN_ARGUMENTS(reader->round_end_lsn), reader->slot->name);
    return (PQsendQuery(reader->rounds->connection, sql) == 1 || database_fail(reader->rounds, NULL, error)) &&
           database_flush(reader->rounds, error);
}

/* Reads the result of the round's statement, before any row. If the cause of a failure is more than a limit, streaming
 * will report it. */
static bool read_round_result(BacklogReader *reader)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) result = database_finish(reader->rounds, &failure);

    if (result == NULL) {
        log_error(reader->slot->capture->who, "streams the rest of its backlog", failure);
    }
    return result != NULL;
}

static bool end_round(BacklogReader *reader, StreamEvent *event, GError **error)
{
    /* A COPY that succeeds has at least its trailer. */
    if (reader->source_now_us == 0) {
        reader->phase = OVER;
        return !read_round_result(reader) ||
               error_set(error, ERROR_CORRUPT, "the source sent a COPY without its trailer");
    }
    g_autoptr(PGresult) result = database_finish(reader->rounds, error);
    reader->phase = SYNCING;
    *event = (StreamEvent){STREAM_KEEPALIVE, reader->source_now_us, .lsn = reader->round_end_lsn, .wants_reply = true,
                           .more_follows = reader->more_follows};
    return result != NULL;
}

static bool read_row(BacklogReader *reader, Cursor row, StreamEvent *event, GError **error)
{
    if (reader->source_now_us == 0) {
        SlotState state;
        /* Another process could have moved the slot before the function acquired it. */
        if (!slot_check(reader->slot, reader->slot_database, reader->round_start_lsn, &state, error)) {
            return false;
        }
        reader->source_now_us = state.now_us;
        cursor_take(&row, COPY_HEADER_BYTES);
    }
    if (cursor_u16(&row) != COPY_TRAILER) {
        Cursor lsn = cursor_take(&row, cursor_u32(&row));
        const Cursor message = cursor_take(&row, cursor_u32(&row));
        *event = (StreamEvent){STREAM_DATA, reader->source_now_us, .data = message, .lsn = cursor_u64(&lsn)};
    }
    return !row.failed || error_set(error, ERROR_CORRUPT, "the source sent a COPY row that cannot be read");
}

bool backlog_reader_next(BacklogReader *reader, StreamEvent *event, GError **error)
{
    event->kind = STREAM_NOTHING;
    if (reader->phase == DECIDING && !begin_round(reader, error)) {
        return false;
    }
    if (reader->phase == DECODING && PQconsumeInput(reader->rounds->connection) != 1) {
        return database_fail(reader->rounds, NULL, error);
    }
    if (reader->phase == DECODING && !PQisBusy(reader->rounds->connection)) {
        reader->phase = read_round_result(reader) ? COPYING : OVER;
    }
    for (int length = 1; reader->phase == COPYING && event->kind == STREAM_NOTHING && length != 0;) {
        if (!database_poll_copy(reader->rounds, &reader->row, &length, error) ||
            (length > 0 && !read_row(reader, cursor_over(reader->row, (size_t)length), event, error)) ||
            (length < 0 && !end_round(reader, event, error))) {
            return false;
        }
    }
    return true;
}
