/* The hub's end of its links. A peer's certificate decides what it may do: a capture writes only its own source, a
 * spoke reads only its own trails, and commands need the operator's. */
#pragma once

#include "hub/reload.h"
#include "hub/warden.h"

typedef struct Peers Peers;

/* Borrows all. */
Peers *peers_new(Estate *estate, Warden *warden, const ReloadHost *host);
/* Right after estate_adopt(): tells the agents, and ends the links of spokes that are gone. */
void peers_follow_file(Peers *peers);
/* Closes every link. */
void peers_free(Peers *peers);

/* An Acceptor. */
void peers_accept(void *context, evutil_socket_t fd, const char *address);
