/* Serves one link's subscriptions to trails, as fast as their credit and the link allow. On the loop's thread. */
#pragma once

#include "base/task.h"
#include "net/connection.h"
#include "trail/trail.h"

typedef struct TrailSender TrailSender;

/* Sets `*trail` to a reference, or leaves it NULL if the trail is not there yet: the sender asks again at each
 * trail_sender_pump(). A failure ends the subscription. A snapshot's trail is discarded when its subscription ends. */
typedef bool (*TrailFinder)(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error);

/* `who` is for the log, and is copied. */
/* What has to wait for the disk is done in `pool`, which must outlive it. */
TrailSender *trail_sender_new(Loop *loop, TaskPool *pool, Connection *conn, const char *who, TrailFinder find,
                              void *context);
void trail_sender_free(TrailSender *sender);

/* Takes a subscribe, credit or unsubscribe frame, and fails for any other. */
MUST_CHECK bool trail_sender_take(TrailSender *sender, const Pb__Frame *frame, GError **error);
/* Call when the link has drained, or a trail may have appeared. */
void trail_sender_pump(TrailSender *sender);
