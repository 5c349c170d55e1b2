/* Takes a trail's blocks from a link, on a worker thread. It holds a bounded number of bytes, plus one block. */
#pragma once

#include "net/connection.h"
#include "trail/block.h"

typedef struct TrailReceiver TrailReceiver;

/* Subscribes to a source's changes from `after` on; trail/reader.h says what comes. `latch` is the calling thread's. */
TrailReceiver *trail_receiver_open(Connection *conn, Latch *latch, const char *source, const Position *after);
/* Subscribes to a snapshot, which can be had once. A block that is missing from it is a failure. */
TrailReceiver *trail_receiver_open_snapshot(Connection *conn, Latch *latch, const char *source, uint64_t snapshot);
void trail_receiver_close(TrailReceiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailReceiver, trail_receiver_close)

/* Sets `*block` to the next, which lives until the next call, or to NULL if none is whole within `timeout_ms`. Fails
 * with ERROR_RETRY when the link closes, the sender gives up, a block is damaged or the latch is cancelled. After a
 * failure, close it. */
MUST_CHECK bool trail_receiver_next(TrailReceiver *receiver, int64_t timeout_ms, const Block **block, GError **error);
/* Tells the sender that all up to `position` is safe here. */
void trail_receiver_acknowledge(TrailReceiver *receiver, const Position *position);

/* The last cut in a source's changes, however far behind their consumer is. Waits until there is one. */
Pb__Cut *trail_receive_last_cut(Connection *conn, Latch *latch, const char *source, GError **error);
