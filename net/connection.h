/* A mutual-TLS connection between two trailhub processes. It carries frames, pings the peer, and closes if the peer is
 * silent.
 *
 * It belongs to the loop's thread, which calls its handlers. Other threads may hold references and use the functions at
 * the end. Frames that are sent after it has closed are dropped. Only an answer shows that a frame has arrived. */
#pragma once

#include "base/loop.h"
#include "certs/tls.h"
#include "net/channels.h"
#include "proto/message.h"

#include <sys/socket.h>

enum {
    PROTOCOL_VERSION = 2,
    GREETING_MS = 10000,       /* for the handshake and the greeting together */
    STANDBY_SILENCE_MS = 5000, /* with two hubs: after this long, the peer counts as lost */
};

typedef struct Connection Connection;

typedef struct {
    /* Both ends have sent their Hello, and connection_peer() is known. */
    void (*opened)(void *context, Connection *conn);
    /* Borrows the frame. A failure closes the connection, and tells the peer why. */
    bool (*received)(void *context, Connection *conn, Pb__Frame *frame, GError **error);
    /* connection_has_room() is true again. Optional. */
    void (*drained)(void *context, Connection *conn);
    /* The last call, even if it never opened. The cause is ERROR_RETRY unless one end refused the other. */
    void (*closed)(void *context, Connection *conn, const GError *cause);
    /* Instead of `opened`: the peer has another protocol version, and is about to be refused. Optional. */
    void (*mismatched)(void *context, Connection *conn, const GError *cause);
} ConnectionHandlers;

/* Both return a reference. Only the hub accepts, and it must itself close what is not open within GREETING_MS. */
Connection *connection_accept(Loop *loop, SSL_CTX *tls, evutil_socket_t fd, const ConnectionHandlers *handlers,
                              void *context);
Connection *connection_connect(Loop *loop, SSL_CTX *tls, Role role, const struct sockaddr *address, socklen_t length,
                               const ConnectionHandlers *handlers, void *context);
/* Call this right after connection_connect(), if there are two hubs. Both ends then notice silence within seconds. */
void connection_set_has_standby(Connection *conn);
/* Whether the end that has dialled has said so. */
bool connection_has_standby(const Connection *conn);
/* For the end that dials, before the connection opens: it is a command, even if it has an agent's certificate. */
void connection_set_is_command(Connection *conn);
bool connection_is_command(const Connection *conn);
/* Closes at once, and calls no handler. */
void connection_close(Connection *conn);
/* Tells the peer why, and closes on a later turn. No more frames are received. */
void connection_refuse(Connection *conn, const GError *cause);

/* The same without telling the peer. For a `received` handler. */
void connection_dismiss(Connection *conn);

/* Closes it within a few seconds, unless the peer answers. */
void connection_probe(Connection *conn);

typedef enum {
    REJECTION_NONE,
    REJECTION_REFUSAL,        /* the peer has sent a Refusal */
    REJECTION_NO_CERTIFICATE, /* the peer's TLS requires a certificate */
} Rejection;

/* For a `closed` handler: whether the peer has refused this end. */
Rejection connection_rejection(const Connection *conn);

/* For a `closed` handler: whether it was closed because the peer was silent. */
bool connection_has_timed_out(const Connection *conn);

const Identity *connection_peer(const Connection *conn);
/* Borrowed. NULL for a guest, and once the connection is closed. */
X509 *connection_peer_certificate(const Connection *conn);
/* Whether the output buffer is short enough to take more bulk data. */
bool connection_has_room(Connection *conn);
/* For a `received` handler's default case. */
bool connection_unexpected(const Pb__Frame *frame, GError **error);

/* --- Safe from any thread */

Connection *connection_ref(Connection *conn);
void connection_unref(Connection *conn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_unref)

/* Never blocks. CONNECTION_SEND(conn, CREDIT, credit, &message) sends a frame with that body. */
void connection_send(Connection *conn, const Pb__Frame *frame);
#define CONNECTION_SEND(conn, CASE, field, message)                                               \
    connection_send((conn), &(Pb__Frame){.base = PROTOBUF_C_MESSAGE_INIT(&pb__frame__descriptor), \
                                         .body_case = PB__FRAME__BODY_##CASE,                     \
                                         .field = (message)})

/* It has carried a part of a snapshot, which need not be sent again. So it was of use, however soon it closes. */
void connection_note_progress(Connection *conn);
bool connection_has_progressed(const Connection *conn);

/* Valid as long as the connection. */
Channels *connection_channels(Connection *conn);
