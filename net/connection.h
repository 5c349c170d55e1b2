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
    PROTOCOL_VERSION = 2,
    GREETING_MS = 10000, /* for the handshake and the greeting together */
};

typedef struct Connection Connection;

typedef struct {
    /* Both ends have greeted, and connection_peer() is known. */
    void (*opened)(void *context, Connection *conn);
    /* Borrows the frame. A failure closes the link, and tells the peer why. */
    bool (*received)(void *context, Connection *conn, Pb__Frame *frame, GError **error);
    /* connection_has_room() is true again. Optional. */
    void (*drained)(void *context, Connection *conn);
    /* The last call, also for a link that never opened. The cause is ERROR_RETRY unless one end refused the other. */
    void (*closed)(void *context, Connection *conn, const GError *cause);
    /* In place of `opened`: the peer is known, but speaks another protocol and is about to be refused. Optional. */
    void (*mismatched)(void *context, Connection *conn, const GError *cause);
} ConnectionHandlers;

/* Both return a reference. Only the hub accepts, and it ends a link that outstays GREETING_MS itself. */
Connection *connection_accept(Loop *loop, SSL_CTX *tls, evutil_socket_t fd, const ConnectionHandlers *handlers,
                              void *context);
Connection *connection_connect(Loop *loop, SSL_CTX *tls, Role role, const struct sockaddr *address, socklen_t length,
                               const ConnectionHandlers *handlers, void *context);
/* Closes at once, and calls no handler. */
void connection_close(Connection *conn);
/* Tells the peer why, and closes on a later turn. No more frames are received. */
void connection_refuse(Connection *conn, const GError *cause);

/* The same without a refusal, from a `received` handler. */
void connection_dismiss(Connection *conn);

/* Closes it within a few seconds, unless the peer shows that it is there. */
void connection_probe(Connection *conn);

typedef enum {
    REJECTION_NONE,
    REJECTION_REFUSAL,        /* the peer has sent one */
    REJECTION_NO_CERTIFICATE, /* its TLS takes no guests */
} Rejection;

/* For a `closed` handler: whether the peer has turned this end away. */
Rejection connection_rejection(const Connection *conn);

const Identity *connection_peer(const Connection *conn);
/* Borrowed. NULL for a guest, and once the link is closed. */
X509 *connection_peer_certificate(const Connection *conn);
/* Whether little enough is waiting to be written that bulk data may be added. */
bool connection_has_room(Connection *conn);
/* For a `received` handler's default case. */
bool connection_unexpected(const Pb__Frame *frame, GError **error);

/* --- Safe from any thread */

Connection *connection_ref(Connection *conn);
void connection_unref(Connection *conn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_unref)

/* Never blocks. CONNECTION_SEND(link, CREDIT, credit, &message) sends a frame with that body. */
void connection_send(Connection *conn, const Pb__Frame *frame);
#define CONNECTION_SEND(conn, CASE, field, message)                                               \
    connection_send((conn), &(Pb__Frame){.base = PROTOBUF_C_MESSAGE_INIT(&pb__frame__descriptor), \
                                         .body_case = PB__FRAME__BODY_##CASE,                     \
                                         .field = (message)})

/* A channel hands the Data frames that bear its number to a worker, and wakes `latch` for each. A peer that sends more
 * than `capacity_bytes` ahead of connection_channel_take() is refused. */
uint32_t connection_channel_open(Connection *conn, Latch *latch, size_t capacity_bytes);
void connection_channel_close(Connection *conn, uint32_t channel);
/* Sets `*bytes` to the next piece, or to NULL if there is none yet. Fails once all are taken and the link has
 * closed or the peer has given the channel up: with ERROR_RETRY, unless the peer says that the cause will last. */
MUST_CHECK bool connection_channel_take(Connection *conn, uint32_t channel, GBytes **bytes, GError **error);
