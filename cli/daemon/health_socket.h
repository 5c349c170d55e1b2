/* Both sides of `trailhub health`. A daemon's event loop answers each datagram at $TRAILHUB_HEALTH_SOCKET, which shows
 * that the loop is not stuck. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct HealthSocket HealthSocket;

/* Does nothing if the variable is not set. Replaces a socket that a killed daemon left, but not one that is in use. */
HealthSocket *health_socket_open(Loop *loop, GError **error);
void health_socket_free(HealthSocket *health);
