#include "capture/catch_up.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/server_release.h"
#include "postgres/quote.h"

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

struct CatchUp {
    const Slot *slot;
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

CatchUp *catch_up_new(const Slot *slot, Database *rounds, Database *aside, uint64_t lsn)
{
    const bool advances_safely = server_release_check(PQserverVersion(rounds->connection), NULL);
    CatchUp *catch_up = g_new(CatchUp, 1);

    *catch_up = (CatchUp){slot, rounds, aside, advances_safely ? DECIDING : OVER, .lsn = lsn};
    return catch_up;
}

void catch_up_free(CatchUp *catch_up)
{
    PQfreemem(catch_up->row);
    g_free(catch_up);
}

bool catch_up_is_over(const CatchUp *catch_up, uint64_t *lsn)
{
    *lsn = catch_up->lsn;
    return catch_up->phase == OVER;
}

bool catch_up_is_ready(const CatchUp *catch_up)
{
    return catch_up->phase == DECIDING;
}

void catch_up_acknowledge(CatchUp *catch_up, uint64_t lsn)
{
    catch_up->lsn = lsn;
    if (catch_up->phase == SYNCING && lsn >= catch_up->round_end_lsn) {
        catch_up->phase = DECIDING;
    }
}

static uint64_t round_bytes(const CatchUp *catch_up, const SlotState *state)
{
    const uint64_t backlog = state->server_lsn > catch_up->lsn ? state->server_lsn - catch_up->lsn : 0;
    /* The targets have nothing to do until the first round is in. Each keeps them busy while one twice its size is
     * read. */
    const uint64_t first = CLAMP(backlog / 7 + 1, WORTHWHILE_BYTES, ROUND_BYTES / 4);
    const uint64_t doubled = 2 * (catch_up->round_end_lsn - catch_up->round_start_lsn);

    return MIN(backlog, doubled == 0 ? first : MIN(doubled, ROUND_BYTES));
}

/* A transaction that is open for long holds the restart point back; that also bounds how large one in a round can be.
 */
static bool pays(const CatchUp *catch_up, const SlotState *state)
{
    return round_bytes(catch_up, state) >= WORTHWHILE_BYTES &&
           state->confirmed_lsn - state->restart_lsn <= 2 * round_bytes(catch_up, state);
}

/* The function starts where the slot stands. */
static bool move_slot(CatchUp *catch_up, SlotState *state, GError **error)
{
    return state->confirmed_lsn == catch_up->lsn ||
           (slot_advance(catch_up->slot, catch_up->aside, catch_up->lsn, error) &&
            slot_check(catch_up->slot, catch_up->aside, catch_up->lsn, state, error));
}

static bool limit_rounds(CatchUp *catch_up)
{
    /* The messages spill to a file past work_mem, and compressed values can make them far larger than their WAL. */
    static const char limits[] =
        "SELECT set_config('work_mem', least(256 * 1024, greatest(4096, setting::int8 * 2))::text, false) "
        "FROM pg_settings WHERE name = 'shared_buffers'; "
        "SELECT set_config('temp_file_limit', '512MB', false) FROM pg_settings "
        "WHERE name = 'temp_file_limit' AND setting::int8 NOT BETWEEN 0 AND 512 * 1024";
    g_autoptr(GError) failure = NULL;

    if (database_execute(catch_up->rounds, limits, NULL, &failure)) {
        return true;
    }
    if (database_failed_with(catch_up->rounds, INSUFFICIENT_PRIVILEGE)) {
        g_autofree char *user = quoted_identifier(PQuser(catch_up->rounds->connection));
        error_hint(&failure, "to read it faster: ALTER ROLE %s SET temp_file_limit = '512MB'", user);
    }
    log_error(catch_up->slot->site->who, "streams its backlog", failure);
    return false;
}

static bool begin_round(CatchUp *catch_up, GError **error)
{
    SlotState state;

    catch_up->phase = OVER;
    if (!slot_check(catch_up->slot, catch_up->aside, catch_up->lsn, &state, error) ||
        (pays(catch_up, &state) && !move_slot(catch_up, &state, error))) {
        return false;
    }
    if (!pays(catch_up, &state) || state.confirmed_lsn != catch_up->lsn || !limit_rounds(catch_up)) {
        return true;
    }
    catch_up->phase = DECODING;
    catch_up->round_end_lsn = catch_up->lsn + round_bytes(catch_up, &state);
    catch_up->round_start_lsn = catch_up->lsn;
    catch_up->has_sequel = state.server_lsn >= catch_up->round_end_lsn + WORTHWHILE_BYTES;
    catch_up->source_now_us = 0;
    g_autofree char *sql =
        g_strdup_printf("COPY (SELECT lsn, data FROM pg_logical_slot_peek_binary_changes('%s', '" LSN_FORMAT
                        "', NULL, 'proto_version', '1', "
                        "'publication_names', '%s', 'messages', 'true')) TO STDOUT (FORMAT binary)",
                        catch_up->slot->name, LSN_ARGUMENTS(catch_up->round_end_lsn), catch_up->slot->name);
    return (PQsendQuery(catch_up->rounds->connection, sql) == 1 || database_fail(catch_up->rounds, NULL, error)) &&
           database_flush(catch_up->rounds, error);
}

/* Reads the result of the round's statement, before any row. Streaming will tell if the cause is more than a limit. */
static bool goes_on(CatchUp *catch_up)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) result = database_finish(catch_up->rounds, &failure);

    if (result == NULL) {
        log_error(catch_up->slot->site->who, "streams the rest of its backlog", failure);
    }
    return result != NULL;
}

static bool await_copy(CatchUp *catch_up, GError **error)
{
    if (PQconsumeInput(catch_up->rounds->connection) != 1) {
        return database_fail(catch_up->rounds, NULL, error);
    }
    if (!PQisBusy(catch_up->rounds->connection)) {
        catch_up->phase = goes_on(catch_up) ? COPYING : OVER;
    }
    return true;
}

static bool end_round(CatchUp *catch_up, StreamEvent *event, GError **error)
{
    /* A COPY that succeeds has at least its trailer. */
    if (catch_up->source_now_us == 0) {
        catch_up->phase = OVER;
        return !goes_on(catch_up) || error_set(error, ERROR_CORRUPT, "the source sent a COPY without its trailer");
    }
    g_autoptr(PGresult) result = database_finish(catch_up->rounds, error);
    catch_up->phase = SYNCING;
    *event = (StreamEvent){STREAM_KEEPALIVE, catch_up->source_now_us, .lsn = catch_up->round_end_lsn,
                           .wants_reply = true, .has_sequel = catch_up->has_sequel};
    return result != NULL;
}

static bool read_row(CatchUp *catch_up, Cursor row, StreamEvent *event, GError **error)
{
    if (catch_up->source_now_us == 0) {
        SlotState state;
        /* The slot was nobody's until the function took it; now that has run, make sure that it began where we did. */
        if (!slot_check(catch_up->slot, catch_up->aside, catch_up->round_start_lsn, &state, error)) {
            return false;
        }
        catch_up->source_now_us = state.now_us;
        cursor_take(&row, COPY_HEADER_BYTES);
    }
    if (cursor_u16(&row) != COPY_TRAILER) {
        Cursor lsn = cursor_take(&row, cursor_u32(&row));
        const Cursor message = cursor_take(&row, cursor_u32(&row));
        *event = (StreamEvent){STREAM_DATA, catch_up->source_now_us, .data = message, .lsn = cursor_u64(&lsn)};
    }
    return !row.failed || error_set(error, ERROR_CORRUPT, "the source sent a COPY row that cannot be read");
}

bool catch_up_next(CatchUp *catch_up, StreamEvent *event, GError **error)
{
    event->kind = STREAM_NOTHING;
    if ((catch_up->phase == DECIDING && !begin_round(catch_up, error)) ||
        (catch_up->phase == DECODING && !await_copy(catch_up, error))) {
        return false;
    }
    for (int length = 1; catch_up->phase == COPYING && event->kind == STREAM_NOTHING && length != 0;) {
        if (!database_poll_copy(catch_up->rounds, &catch_up->row, &length, error) ||
            (length > 0 && !read_row(catch_up, cursor_over(catch_up->row, (size_t)length), event, error)) ||
            (length < 0 && !end_round(catch_up, event, error))) {
            return false;
        }
    }
    return true;
}
