/* Receives a trail's blocks over a connection, on a worker thread. It holds a bounded number of bytes, plus one
 * block. */
#pragma once

#include "net/connection.h"
#include "trail/block.h"

typedef struct TrailReceiver TrailReceiver;

/* Subscribes to a source's changes from `after` on; trail/reader.h says what comes. `latch` is the calling thread's. */
TrailReceiver *trail_receiver_open(Connection *conn, Latch *latch, const char *source, const Position *after);

/* The end of a block in a snapshot. All zero for the snapshot's start. */
typedef struct {
    uint64_t offset;
    BlockHead last;
} SnapshotPlace;

/* Subscribes to a snapshot. A missing block is a failure. Asking for a block acknowledges those before it. */
TrailReceiver *trail_receiver_open_snapshot(Connection *conn, Latch *latch, const char *source, uint64_t snapshot,
                                            const SnapshotPlace *from);
/* Whether that is why trail_receiver_next() has failed. */
bool trail_receiver_has_lost_connection(const TrailReceiver *receiver);
/* A snapshot can then go on over another connection, from the byte where it stopped. */
void trail_receiver_move(TrailReceiver *receiver, Connection *conn);
/* Closing will not make the sender discard the snapshot. */
void trail_receiver_keep(TrailReceiver *receiver);
void trail_receiver_close(TrailReceiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailReceiver, trail_receiver_close)

/* Sets `*block` to the next one, which is valid until the next call, or to NULL after `timeout_ms`. Fails with
 * ERROR_RETRY if the connection closes, the sender cancels, a block is damaged or the latch is cancelled. After a
 * failure, close the receiver. */
MUST_CHECK bool trail_receiver_next(TrailReceiver *receiver, int64_t timeout_ms, const Block **block, GError **error);
/* Tells the sender that all up to `position` is safe here. */
void trail_receiver_acknowledge(TrailReceiver *receiver, const Position *position);

/* The last cut in a source's changes, however far behind their consumer is. Waits until there is one. */
Pb__Cut *trail_receive_last_cut(Connection *conn, Latch *latch, const char *source, GError **error);
