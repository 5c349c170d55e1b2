/* Admits each connection to the hub, and dispatches its messages. A peer's certificate decides what it is: an agent,
 * the operator or the other hub. A peer without a certificate is a guest, and may only enrol. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct Peers Peers;

Peers *peers_new(HubState *hub);
/* Call this right after hub_state_reconfigure(). It sends the agents their new settings, and disconnects removed
 * spokes. */
void peers_reconfigure(Peers *peers);
/* Closes every connection. */
void peers_free(Peers *peers);

/* An Acceptor. */
void peers_accept(void *context, evutil_socket_t fd, const char *address);
