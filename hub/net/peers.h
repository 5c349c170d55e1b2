/* The hub's connections. A peer's certificate decides what it is: an agent, the operator, or without one a guest, who
 * may only enrol. */
#pragma once

#include "hub/commands/reload.h"

typedef struct Peers Peers;

/* Borrows all. */
Peers *peers_new(HubState *hub, const ReloadHost *host);
/* Right after hub_state_adopt(): tells the agents, and ends the links of spokes that are gone. */
void peers_reconfigure(Peers *peers);
/* Closes every link. */
void peers_free(Peers *peers);

/* An Acceptor. */
void peers_accept(void *context, evutil_socket_t fd, const char *address);
