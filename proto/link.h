/* A mutual-TLS connection that carries frames. It greets the peer, pings it, and closes when it falls silent.
 *
 * A link belongs to the loop's thread, which calls its handlers. Other threads may hold references and use the
 * functions that say so; once the link is closed, what they send is dropped. Nothing that was sent is known to have
 * arrived, except by the peer's own answer. */
#pragma once

#include "base/latch.h"
#include "base/loop.h"
#include "certs/tls.h"
#include "proto/message.h"

#include <sys/socket.h>

enum {
    PROTOCOL_VERSION = 1,
    GREETING_MS = 10000, /* for the handshake and the greeting together */
};

typedef struct Link Link;

typedef struct {
    /* Both ends have greeted, and link_peer() is known. */
    void (*opened)(void *context, Link *link);
    /* Borrows the frame. A failure closes the link, and tells the peer why. */
    bool (*received)(void *context, Link *link, Pb__Frame *frame, GError **error);
    /* link_has_room() is true again. Optional. */
    void (*drained)(void *context, Link *link);
    /* The last call, also for a link that never opened. The cause is ERROR_RETRY unless one end refused the other. */
    void (*closed)(void *context, Link *link, const GError *cause);
    /* In place of `opened`: the peer is known, but speaks another protocol and is about to be refused. Optional. */
    void (*mismatched)(void *context, Link *link, const GError *cause);
} LinkHandlers;

/* Both return a reference. Only the hub accepts, and it ends a link that outstays GREETING_MS itself. */
Link *link_accept(Loop *loop, SSL_CTX *tls, evutil_socket_t fd, const LinkHandlers *handlers, void *context);
Link *link_connect(Loop *loop, SSL_CTX *tls, Role role, const struct sockaddr *address, socklen_t length,
                   const LinkHandlers *handlers, void *context);
/* Closes at once, and calls no handler. */
void link_close(Link *link);
/* Tells the peer why, and closes on a later turn. No more frames are received. */
void link_refuse(Link *link, const GError *cause);

/* The same without a refusal, from a `received` handler. */
void link_dismiss(Link *link);

/* Closes it within a few seconds, unless the peer shows that it is there. */
void link_probe(Link *link);

typedef enum {
    REBUFF_NONE,
    REBUFF_REFUSAL,        /* the peer has sent one */
    REBUFF_NO_CERTIFICATE, /* its TLS takes no guests */
} Rebuff;

/* For a `closed` handler: whether the peer has turned this end away. */
Rebuff link_rebuff(const Link *link);

const Identity *link_peer(const Link *link);
/* Borrowed. NULL for a guest, and once the link is closed. */
X509 *link_peer_certificate(const Link *link);
/* Whether little enough is waiting to be written that bulk data may be added. */
bool link_has_room(Link *link);
/* For a `received` handler's default case. */
bool link_unexpected(const Pb__Frame *frame, GError **error);

/* --- Safe from any thread */

Link *link_ref(Link *link);
void link_unref(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_unref)

/* Never blocks. LINK_SEND(link, CREDIT, credit, &message) sends a frame with that body. */
void link_send(Link *link, const Pb__Frame *frame);
#define LINK_SEND(link, CASE, field, message)                                               \
    link_send((link), &(Pb__Frame){.base = PROTOBUF_C_MESSAGE_INIT(&pb__frame__descriptor), \
                                   .body_case = PB__FRAME__BODY_##CASE,                     \
                                   .field = (message)})

/* A channel hands the Data frames that bear its number to a worker, and wakes `latch` for each. A peer that sends more
 * than `capacity_bytes` ahead of link_channel_take() is refused. */
uint32_t link_channel_open(Link *link, Latch *latch, size_t capacity_bytes);
void link_channel_close(Link *link, uint32_t channel);
/* Sets `*bytes` to the next piece, or to NULL if there is none yet. Fails once all are taken and the link has
 * closed or the peer has given the channel up: with ERROR_RETRY, unless the peer says that the cause will last. */
MUST_CHECK bool link_channel_take(Link *link, uint32_t channel, GBytes **bytes, GError **error);
