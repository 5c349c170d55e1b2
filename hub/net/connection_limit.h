/* Limits the number and the duration of connections that have not identified themselves. For the event loop's thread.
 *
 * A new connection is always accepted, because otherwise a flood could lock everyone out. To make room, the oldest
 * connection from the address with the most connections is closed. So a flood from one host only displaces itself. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct ConnectionLimit ConnectionLimit;
typedef struct LimitEntry LimitEntry;

/* Must close the peer's connection, and call connection_limit_leave(). */
typedef void (*PeerCloser)(void *peer, const GError *cause);

/* Lowers `most` to a quarter of the files that the process may open, if that is less. */
ConnectionLimit *connection_limit_new(Loop *loop, unsigned most, int64_t longest_ms, PeerCloser close_peer);
/* Closes the connections that are left. */
void connection_limit_free(ConnectionLimit *limit);

LimitEntry *connection_limit_enter(ConnectionLimit *limit, const char *address, void *peer);
void connection_limit_leave(LimitEntry *entry);
