/* A port: one listening socket for each address that a configured name has. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Listener Listener;

/* Takes over the socket. `address` is the peer's host, in digits. */
typedef void (*Acceptor)(void *context, evutil_socket_t fd, const char *address);

/* An array that owns the sockets, as evconnlisteners without a callback. */
GPtrArray *listener_bind(Loop *loop, const ConfigAddress *address, GError **error);

/* Accepts only a few connections in each turn of the loop, so that a flood leaves time for those that are open. */
Listener *listener_open(Loop *loop, const ConfigAddress *address, Acceptor accept, void *context, GError **error);
void listener_free(Listener *listener);
