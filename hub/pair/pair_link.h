/* The connection between a hub and its standby. Each hub dials both addresses, because it may not know its own: it can
 * listen on 0.0.0.0, or behind NAT. A connection in either direction is enough. For the event loop's thread. */
#pragma once

#include "hub/state/other_hub.h"
#include "net/connection.h"

typedef struct PairLink PairLink;

typedef struct {
    /* Messages go over another connection from now on, and the last ones may have been lost. */
    void (*opened)(void *context);
    /* A failure closes that connection. The handler may steal members. */
    bool (*received)(void *context, Pb__PairMessage *message, GError **error);
    /* The last connection has closed. */
    void (*closed)(void *context);
    void *context;
} PairLinkHandlers;

/* Borrows the configuration. Keeps `address`, `cause` and `goes_first` of `other` up to date. */
PairLink *pair_link_new(Loop *loop, const Config *config, OtherHub *other, const PairLinkHandlers *handlers);
/* Call this when no accepted connection is left. */
void pair_link_free(PairLink *link);

bool pair_link_is_open(const PairLink *link);
/* Whether it is open, and has sent most of what it was given. */
bool pair_link_has_room(const PairLink *link);
/* Drops the message unless the link is open. */
void pair_link_send(const PairLink *link, Pb__PairMessage *message);

/* For a connection that the hub has accepted from a peer with a hub's certificate. */
void pair_link_accept(PairLink *link, Connection *conn);
MUST_CHECK bool pair_link_take(PairLink *link, Connection *conn, Pb__Frame *frame, GError **error);
void pair_link_lose(PairLink *link, Connection *conn, const GError *cause);
