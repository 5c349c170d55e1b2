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
    BlockStream stream;
    BlockHead last;
    uint32_t owed_bytes;
    Position acknowledged;
    GError *damage;

    /* Only for a snapshot. The bytes count from its start. */
    char *source;
    uint64_t snapshot;
    uint64_t received_bytes;
    uint64_t taken_bytes; /* in the blocks that were returned */
    uint64_t acknowledged_bytes;
    bool keeps;
};

static TrailReceiver *receiver_new(Latch *latch)
{
    return g_memdup2(&(TrailReceiver){.latch = latch, .stream = block_stream_new()}, sizeof(TrailReceiver));
}

static TrailReceiver *subscribe(TrailReceiver *receiver, Connection *conn, Pb__Subscribe *wanted)
{
    receiver->conn = connection_ref(conn);
    receiver->channel = wanted->channel = channels_open(connection_channels(conn), receiver->latch, WINDOW_BYTES);
    receiver->owed_bytes = 0;
    wanted->credit_bytes = WINDOW_BYTES;
    CONNECTION_SEND(conn, SUBSCRIBE, subscribe, wanted);
    return receiver;
}

static void close_channel(TrailReceiver *receiver)
{
    channels_close(connection_channels(receiver->conn), receiver->channel);
    connection_unref(receiver->conn);
}

TrailReceiver *trail_receiver_open(Connection *conn, Latch *latch, const char *source, const Position *after)
{
    Pb__Subscribe wanted = PB__SUBSCRIBE__INIT;
    Pb__Position position = PB__POSITION__INIT;

    position_to_message(after, &position);
    wanted.source = (char *)source;
    wanted.after = &position;
    return subscribe(receiver_new(latch), conn, &wanted);
}

static TrailReceiver *subscribe_to_snapshot(TrailReceiver *receiver, Connection *conn)
{
    Pb__Subscribe wanted = PB__SUBSCRIBE__INIT;

    wanted.source = receiver->source;
    wanted.snapshot = receiver->snapshot;
    wanted.offset = receiver->received_bytes;
    receiver->acknowledged_bytes = 0;
    return subscribe(receiver, conn, &wanted);
}

TrailReceiver *trail_receiver_open_snapshot(Connection *conn, Latch *latch, const char *source, uint64_t snapshot,
                                            const SnapshotPlace *from)
{
    TrailReceiver *receiver = receiver_new(latch);

    receiver->source = g_strdup(source);
    receiver->snapshot = snapshot;
    receiver->received_bytes = receiver->taken_bytes = from->offset;
    receiver->last = from->last;
    return subscribe_to_snapshot(receiver, conn);
}

bool trail_receiver_has_lost_connection(const TrailReceiver *receiver)
{
    return receiver->damage == NULL && !latch_is_cancelled(receiver->latch) &&
           channels_have_ended(connection_channels(receiver->conn));
}

void trail_receiver_move(TrailReceiver *receiver, Connection *conn)
{
    close_channel(receiver);
    subscribe_to_snapshot(receiver, conn);
}

void trail_receiver_keep(TrailReceiver *receiver)
{
    receiver->keeps = true;
}

void trail_receiver_close(TrailReceiver *receiver)
{
    Pb__Cancel cancel = PB__CANCEL__INIT;

    cancel.channel = receiver->channel;
    cancel.is_permanent = receiver->damage != NULL;
    cancel.cause = cancel.is_permanent ? receiver->damage->message : "";
    cancel.keeps = receiver->keeps;
    CONNECTION_SEND(receiver->conn, UNSUBSCRIBE, unsubscribe, &cancel);
    close_channel(receiver);
    g_free(receiver->source);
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
    credit.taken_bytes = receiver->acknowledged_bytes = receiver->taken_bytes;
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
    return receiver->snapshot == 0 || last.open || head->after == last.through.sequence ||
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
    receiver->received_bytes += length;
    if (receiver->snapshot != 0) {
        connection_note_progress(receiver->conn);
    }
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
            receiver->taken_bytes += receiver->snapshot != 0 ? cursor_left(&(*block)->whole) : 0;
            return true;
        }
        if (!channels_take(connection_channels(receiver->conn), receiver->channel, &piece, error)) {
            return false;
        }
        if (piece != NULL) {
            take_piece(receiver, piece);
        } else if (receiver->acknowledged_bytes != receiver->taken_bytes) {
            /* On a full disk, the sender's writer waits for this. */
            send_credit(receiver);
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
    g_autoptr(TrailReceiver) receiver = subscribe(receiver_new(latch), conn, &wanted);
    while (trail_receiver_next(receiver, WAIT_FOREVER, &block, error)) {
        if (block->head.is_cut) {
            return block_cut(block, error);
        }
    }
    return NULL;
}
