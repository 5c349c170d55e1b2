/* Whether a daemon's event loop turns: it answers each datagram at the socket that $TRAILHUB_HEALTH_SOCKET names. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct HealthSocket HealthSocket;

/* Answers from `loop`, or does nothing if the variable is unset. Takes over the socket of a daemon that was killed, but
 * not of one that runs. */
HealthSocket *health_socket_open(Loop *loop, GError **error);
void health_socket_free(HealthSocket *pulse);

/* Blocks until the daemon answers. */
MUST_CHECK bool health_socket_probe(int timeout_ms, GError **error);
