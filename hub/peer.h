/* The hub's end of one link. The peer's certificate decides what it may do: a capture writes only its own source, a
 * spoke reads only its own trails, and commands need the operator's. */
#pragma once

#include "hub/estate.h"

typedef struct Peer Peer;

/* Takes over the socket. The peer keeps itself in `peers`, a set, and frees itself when its link closes. */
void peer_accept(Estate *estate, SSL_CTX *tls, evutil_socket_t fd, const char *address, GHashTable *peers);
void peer_free(Peer *peer);
