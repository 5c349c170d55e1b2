/* Sends trails to the subscribers on one connection, as fast as their credit allows. Runs on the loop's thread. */
#pragma once

#include "base/task.h"
#include "net/connection.h"
#include "trail/trail.h"

typedef struct TrailSender TrailSender;

/* Sets `*trail` to a reference, or leaves it NULL if the trail is not there yet: the sender asks again at each
 * trail_sender_pump(). A failure ends the subscription. A snapshot's trail is discarded when its subscription is
 * cancelled, unless the receiver asks to keep it. It outlives a lost connection. */
typedef bool (*TrailFinder)(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error);

/* `who` is for the log, and is copied. Reads that wait for the disk run in `pool`, which must outlive the sender. */
TrailSender *trail_sender_new(Loop *loop, TaskPool *pool, Connection *conn, const char *who, TrailFinder find,
                              void *context);
void trail_sender_free(TrailSender *sender);

/* Gets the sender's context. */
typedef void (*TrailAcknowledger)(void *context, Trail *trail, const Position *position);

/* For a trail of changes that has more readers than this connection's: the sender calls this in place of
 * trail_acknowledge(). */
void trail_sender_set_acknowledger(TrailSender *sender, TrailAcknowledger acknowledger);

/* Takes a subscribe, credit or unsubscribe frame, and fails for any other. */
MUST_CHECK bool trail_sender_take(TrailSender *sender, const Pb__Frame *frame, GError **error);
/* Call when the connection has drained, or a trail may have appeared. */
void trail_sender_pump(TrailSender *sender);
