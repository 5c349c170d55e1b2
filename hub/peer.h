/* The hub's end of its links. A peer's certificate decides what it may do: a capture writes only its own source, a
 * spoke reads only its own trails, and commands need the operator's. */
#pragma once

#include "hub/estate.h"
#include "hub/warden.h"

typedef struct Peers Peers;

/* Borrows both. */
Peers *peers_new(Estate *estate, Warden *warden);
/* Closes every link. */
void peers_free(Peers *peers);

/* An Acceptor. */
void peers_accept(void *context, evutil_socket_t fd, const char *address);
