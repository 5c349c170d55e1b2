#include "capture/stream/backlog_reader.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/common/server_version.h"
#include "postgres/client/quote.h"

/* All in bytes of WAL. */
enum {
    WORTHWHILE_BYTES = 8 << 20,
    ROUND_BYTES = 256 << 20,
};

enum {
    COPY_HEADER_BYTES = 19,
    COPY_TRAILER = 0xFFFF
};

typedef enum {
    DECIDING,
    DECODING, /* the round's statement is sent */
    COPYING,
    SYNCING, /* the round is read, but not yet acknowledged */
    OVER,
} Phase;

struct BacklogReader {
    const ReplicationSlot *slot;
    Database *rounds;
    Database *aside;
    Phase phase;
    uint64_t lsn; /* acknowledged */
    uint64_t round_start_lsn;
    uint64_t round_end_lsn;
    bool has_sequel;       /* another round is likely */
    int64_t source_now_us; /* 0 until the round's first row */
    char *row;
};

BacklogReader *backlog_reader_new(const ReplicationSlot *slot, Database *rounds, Database *aside, uint64_t lsn)
{
    const bool advances_safely = server_version_check(PQserverVersion(rounds->connection), NULL);
    BacklogReader *backlog_reader = g_new(BacklogReader, 1);

    *backlog_reader = (BacklogReader){slot, rounds, aside, advances_safely ? DECIDING : OVER, .lsn = lsn};
    return backlog_reader;
}

void backlog_reader_free(BacklogReader *backlog_reader)
{
    PQfreemem(backlog_reader->row);
    g_free(backlog_reader);
}

bool backlog_reader_is_over(const BacklogReader *backlog_reader, uint64_t *lsn)
{
    *lsn = backlog_reader->lsn;
    return backlog_reader->phase == OVER;
}

bool backlog_reader_is_ready(const BacklogReader *backlog_reader)
{
    return backlog_reader->phase == DECIDING;
}

void backlog_reader_acknowledge(BacklogReader *backlog_reader, uint64_t lsn)
{
    backlog_reader->lsn = lsn;
    if (backlog_reader->phase == SYNCING && lsn >= backlog_reader->round_end_lsn) {
        backlog_reader->phase = DECIDING;
    }
}

static uint64_t round_bytes(const BacklogReader *backlog_reader, const SlotState *state)
{
    const uint64_t backlog = state->server_lsn > backlog_reader->lsn ? state->server_lsn - backlog_reader->lsn : 0;
    /* The targets have nothing to do until the first round is in. Each keeps them busy while one twice its size is
     * read. */
    const uint64_t first = CLAMP(backlog / 7 + 1, WORTHWHILE_BYTES, ROUND_BYTES / 4);
    const uint64_t doubled = 2 * (backlog_reader->round_end_lsn - backlog_reader->round_start_lsn);

    return MIN(backlog, doubled == 0 ? first : MIN(doubled, ROUND_BYTES));
}

/* A transaction that is open for long holds the restart point back; that also bounds how large one in a round can be.
 */
static bool pays(const BacklogReader *backlog_reader, const SlotState *state)
{
    return round_bytes(backlog_reader, state) >= WORTHWHILE_BYTES &&
           state->confirmed_lsn - state->restart_lsn <= 2 * round_bytes(backlog_reader, state);
}

/* The function starts where the slot stands. */
static bool move_slot(BacklogReader *backlog_reader, SlotState *state, GError **error)
{
    return state->confirmed_lsn == backlog_reader->lsn ||
           (slot_advance(backlog_reader->slot, backlog_reader->aside, backlog_reader->lsn, error) &&
            slot_check(backlog_reader->slot, backlog_reader->aside, backlog_reader->lsn, state, error));
}

static bool limit_rounds(BacklogReader *backlog_reader)
{
    /* The messages spill to a file past work_mem, and compressed values can make them far larger than their WAL. */
    static const char limits[] =
        "SELECT set_config('work_mem', least(256 * 1024, greatest(4096, setting::int8 * 2))::text, false) "
        "FROM pg_settings WHERE name = 'shared_buffers'; "
        "SELECT set_config('temp_file_limit', '512MB', false) FROM pg_settings "
        "WHERE name = 'temp_file_limit' AND setting::int8 NOT BETWEEN 0 AND 512 * 1024";
    g_autoptr(GError) failure = NULL;

    if (database_execute(backlog_reader->rounds, limits, NULL, &failure)) {
        return true;
    }
    if (database_failed_with(backlog_reader->rounds, INSUFFICIENT_PRIVILEGE)) {
        g_autofree char *user = quoted_identifier(PQuser(backlog_reader->rounds->connection));
        error_hint(&failure, "to read it faster: ALTER ROLE %s SET temp_file_limit = '512MB'", user);
    }
    log_error(backlog_reader->slot->capture->who, "streams its backlog", failure);
    return false;
}

static bool begin_round(BacklogReader *backlog_reader, GError **error)
{
    SlotState state;

    backlog_reader->phase = OVER;
    if (!slot_check(backlog_reader->slot, backlog_reader->aside, backlog_reader->lsn, &state, error) ||
        (pays(backlog_reader, &state) && !move_slot(backlog_reader, &state, error))) {
        return false;
    }
    if (!pays(backlog_reader, &state) || state.confirmed_lsn != backlog_reader->lsn || !limit_rounds(backlog_reader)) {
        return true;
    }
    backlog_reader->phase = DECODING;
    backlog_reader->round_end_lsn = backlog_reader->lsn + round_bytes(backlog_reader, &state);
    backlog_reader->round_start_lsn = backlog_reader->lsn;
    backlog_reader->has_sequel = state.server_lsn >= backlog_reader->round_end_lsn + WORTHWHILE_BYTES;
    backlog_reader->source_now_us = 0;
    g_autofree char *sql = g_strdup_printf(
        "COPY (SELECT lsn, data FROM pg_logical_slot_peek_binary_changes('%s', '" LSN_FORMAT
        "', NULL, 'proto_version', '1', "
        "'publication_names', '%s', 'messages', 'true')) TO STDOUT (FORMAT binary)",
        backlog_reader->slot->name, LSN_ARGUMENTS(backlog_reader->round_end_lsn), backlog_reader->slot->name);
    return (PQsendQuery(backlog_reader->rounds->connection, sql) == 1 ||
            database_fail(backlog_reader->rounds, NULL, error)) &&
           database_flush(backlog_reader->rounds, error);
}

/* Reads the result of the round's statement, before any row. Streaming will tell if the cause is more than a limit. */
static bool goes_on(BacklogReader *backlog_reader)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) result = database_finish(backlog_reader->rounds, &failure);

    if (result == NULL) {
        log_error(backlog_reader->slot->capture->who, "streams the rest of its backlog", failure);
    }
    return result != NULL;
}

static bool await_copy(BacklogReader *backlog_reader, GError **error)
{
    if (PQconsumeInput(backlog_reader->rounds->connection) != 1) {
        return database_fail(backlog_reader->rounds, NULL, error);
    }
    if (!PQisBusy(backlog_reader->rounds->connection)) {
        backlog_reader->phase = goes_on(backlog_reader) ? COPYING : OVER;
    }
    return true;
}

static bool end_round(BacklogReader *backlog_reader, StreamEvent *event, GError **error)
{
    /* A COPY that succeeds has at least its trailer. */
    if (backlog_reader->source_now_us == 0) {
        backlog_reader->phase = OVER;
        return !goes_on(backlog_reader) ||
               error_set(error, ERROR_CORRUPT, "the source sent a COPY without its trailer");
    }
    g_autoptr(PGresult) result = database_finish(backlog_reader->rounds, error);
    backlog_reader->phase = SYNCING;
    *event = (StreamEvent){STREAM_KEEPALIVE, backlog_reader->source_now_us, .lsn = backlog_reader->round_end_lsn,
                           .wants_reply = true, .has_sequel = backlog_reader->has_sequel};
    return result != NULL;
}

static bool read_row(BacklogReader *backlog_reader, Cursor row, StreamEvent *event, GError **error)
{
    if (backlog_reader->source_now_us == 0) {
        SlotState state;
        /* The slot was nobody's until the function took it; now that has run, make sure that it began where we did. */
        if (!slot_check(backlog_reader->slot, backlog_reader->aside, backlog_reader->round_start_lsn, &state, error)) {
            return false;
        }
        backlog_reader->source_now_us = state.now_us;
        cursor_take(&row, COPY_HEADER_BYTES);
    }
    if (cursor_u16(&row) != COPY_TRAILER) {
        Cursor lsn = cursor_take(&row, cursor_u32(&row));
        const Cursor message = cursor_take(&row, cursor_u32(&row));
        *event = (StreamEvent){STREAM_DATA, backlog_reader->source_now_us, .data = message, .lsn = cursor_u64(&lsn)};
    }
    return !row.failed || error_set(error, ERROR_CORRUPT, "the source sent a COPY row that cannot be read");
}

bool backlog_reader_next(BacklogReader *backlog_reader, StreamEvent *event, GError **error)
{
    event->kind = STREAM_NOTHING;
    if ((backlog_reader->phase == DECIDING && !begin_round(backlog_reader, error)) ||
        (backlog_reader->phase == DECODING && !await_copy(backlog_reader, error))) {
        return false;
    }
    for (int length = 1; backlog_reader->phase == COPYING && event->kind == STREAM_NOTHING && length != 0;) {
        if (!database_poll_copy(backlog_reader->rounds, &backlog_reader->row, &length, error) ||
            (length > 0 && !read_row(backlog_reader, cursor_over(backlog_reader->row, (size_t)length), event, error)) ||
            (length < 0 && !end_round(backlog_reader, event, error))) {
            return false;
        }
    }
    return true;
}
