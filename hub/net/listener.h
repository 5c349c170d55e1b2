/* Listens on a port, with one socket for each address of the configured host name. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Listener Listener;

/* Takes over the socket. `address` is the peer's numeric address. */
typedef void (*Acceptor)(void *context, evutil_socket_t fd, const char *address);

/* Returns an array of evconnlisteners that have no callback yet. */
GPtrArray *listener_bind(Loop *loop, const ConfigAddress *address, GError **error);

/* Accepts only a few connections in each turn of the event loop, so that a flood cannot starve those that are open. */
Listener *listener_open(Loop *loop, const ConfigAddress *address, Acceptor accept, void *context, GError **error);
void listener_free(Listener *listener);
