#include "trail/receiver.h"

#include "base/clock.h"

/* Enough to keep 300 Mbit/s of compressed blocks in flight over a round trip of 100 ms. */
enum {
    WINDOW_BYTES = 4 << 20
};

struct TrailReceiver {
    Connection *conn;
    Latch *latch;
    uint32_t channel;
    bool is_snapshot;
    BlockStream stream;
    BlockHead last;
    uint32_t owed_bytes;
    Position acknowledged;
    GError *damage;
};

static TrailReceiver *subscribe(Connection *conn, Latch *latch, Pb__Subscribe *wanted)
{
    TrailReceiver *receiver = g_new0(TrailReceiver, 1);

    receiver->conn = connection_ref(conn);
    receiver->latch = latch;
    receiver->is_snapshot = wanted->snapshot != 0;
    receiver->stream = block_stream_new();
    receiver->channel = wanted->channel = channels_open(connection_channels(conn), latch, WINDOW_BYTES);
    wanted->credit_bytes = WINDOW_BYTES;
    CONNECTION_SEND(conn, SUBSCRIBE, subscribe, wanted);
    return receiver;
}

TrailReceiver *trail_receiver_open(Connection *conn, Latch *latch, const char *source, const Position *after)
{
    Pb__Subscribe wanted = PB__SUBSCRIBE__INIT;
    Pb__Position position = PB__POSITION__INIT;

    position_to_message(after, &position);
    wanted.source = (char *)source;
    wanted.after = &position;
    return subscribe(conn, latch, &wanted);
}

TrailReceiver *trail_receiver_open_snapshot(Connection *conn, Latch *latch, const char *source, uint64_t snapshot)
{
    Pb__Subscribe wanted = PB__SUBSCRIBE__INIT;

    wanted.source = (char *)source;
    wanted.snapshot = snapshot;
    return subscribe(conn, latch, &wanted);
}

void trail_receiver_close(TrailReceiver *receiver)
{
    Pb__Cancel cancel = PB__CANCEL__INIT;

    cancel.channel = receiver->channel;
    cancel.is_permanent = receiver->damage != NULL;
    cancel.cause = cancel.is_permanent ? receiver->damage->message : "";
    CONNECTION_SEND(receiver->conn, UNSUBSCRIBE, unsubscribe, &cancel);
    channels_close(connection_channels(receiver->conn), receiver->channel);
    connection_unref(receiver->conn);
    block_stream_clear(&receiver->stream);
    g_clear_error(&receiver->damage);
    g_free(receiver);
}

static void send_credit(TrailReceiver *receiver)
{
    Pb__Credit credit = PB__CREDIT__INIT;
    Pb__Position acknowledged = PB__POSITION__INIT;

    position_to_message(&receiver->acknowledged, &acknowledged);
    credit.channel = receiver->channel;
    credit.bytes = receiver->owed_bytes;
    credit.acknowledged = &acknowledged;
    CONNECTION_SEND(receiver->conn, CREDIT, credit, &credit);
    receiver->owed_bytes = 0;
}

void trail_receiver_acknowledge(TrailReceiver *receiver, const Position *position)
{
    if (position->sequence != receiver->acknowledged.sequence) {
        receiver->acknowledged = *position;
        send_credit(receiver);
    }
}

static bool accept_block(TrailReceiver *receiver, const BlockHead *head, GError **error)
{
    const BlockHead last = receiver->last;

    receiver->last = *head;
    if (last.open ? head->part != last.part + 1 || head->through.sequence != last.through.sequence : head->part != 0) {
        return error_set(error, ERROR_CORRUPT, "a part of a transaction is missing");
    }
    return !receiver->is_snapshot || last.open || head->after == last.through.sequence ||
           error_set(error, ERROR_CORRUPT, "a part of the snapshot is missing");
}

/* trail_receiver_close() reports any damage to the sender, which then drops that part of its trail. */
static bool next_block(TrailReceiver *receiver, const Block **block, GError **error)
{
    return (block_stream_next(&receiver->stream, block, &receiver->damage) &&
            (*block == NULL || accept_block(receiver, &(*block)->head, &receiver->damage))) ||
           error_set(error, ERROR_RETRY, "the trail is damaged: %s", receiver->damage->message);
}

static void take_piece(TrailReceiver *receiver, GBytes *piece)
{
    const size_t length = g_bytes_get_size(piece);

    g_string_append_len(block_stream_input(&receiver->stream), g_bytes_get_data(piece, NULL), (gssize)length);
    receiver->owed_bytes += (uint32_t)length;
    if (receiver->owed_bytes >= WINDOW_BYTES / 8) {
        send_credit(receiver);
    }
}

bool trail_receiver_next(TrailReceiver *receiver, int64_t timeout_ms, const Block **block, GError **error)
{
    const int64_t deadline_ms = timeout_ms == WAIT_FOREVER ? INT64_MAX : clock_ms() + timeout_ms;

    while (latch_check(receiver->latch, error) && next_block(receiver, block, error)) {
        g_autoptr(GBytes) piece = NULL;
        if (*block != NULL) {
            return true;
        }
        if (!channels_take(connection_channels(receiver->conn), receiver->channel, &piece, error)) {
            return false;
        }
        if (piece != NULL) {
            take_piece(receiver, piece);
        } else if (clock_ms() >= deadline_ms) {
            return true;
        } else if (!latch_wait(receiver->latch, clock_until(deadline_ms), error)) {
            return false;
        }
    }
    return false;
}

Pb__Cut *trail_receive_last_cut(Connection *conn, Latch *latch, const char *source, GError **error)
{
    Pb__Subscribe wanted = PB__SUBSCRIBE__INIT;
    const Block *block = NULL;

    wanted.source = (char *)source;
    wanted.is_from_end = true;
    g_autoptr(TrailReceiver) receiver = subscribe(conn, latch, &wanted);
    while (trail_receiver_next(receiver, WAIT_FOREVER, &block, error)) {
        if (block->head.is_cut) {
            return block_cut(block, error);
        }
    }
    return NULL;
}
