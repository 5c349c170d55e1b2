#include "net/connection.h"

#include "base/clock.h"
#include "net/frame.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdatomic.h>

enum {
    ROOM_BYTES = 128 << 10,
    UNREAD_BYTES = 1 << 20,
    PING_MS = 5000,
    STANDBY_PING_MS = 1000,
    SILENCE_MS = 30000,
    QUEUED_MS = 60000,
    PROBE_MS = 3000,
    CLOSE_DELAY_MS = 1000,
};

struct Connection {
    struct bufferevent *socket; /* NULL once closed */
    const ConnectionHandlers *handlers;
    void *context;
    Role role; /* of this end */
    bool is_accepted;
    Identity peer;
    bool is_open;
    bool has_standby;
    bool is_command;
    bool has_timed_out;
    GError *refusal;
    Rejection rejection;
    Alarm *tick;
    int64_t deadline_ms; /* when it is closed, unless the peer is heard before */
    Channels *channels;
    atomic_bool has_progressed;

    GMutex lock; /* guards the rest */
    struct evbuffer *outbox;
    size_t largest_sent_bytes;
    Alarm *flush; /* NULL once closed */
};

Connection *connection_ref(Connection *conn)
{
    return g_atomic_rc_box_acquire(conn);
}

static void connection_clear(void *data)
{
    Connection *conn = data;

    channels_free(conn->channels);
    evbuffer_free(conn->outbox);
    g_clear_error(&conn->refusal);
    g_mutex_clear(&conn->lock);
}

void connection_unref(Connection *conn)
{
    g_atomic_rc_box_release_full(conn, connection_clear);
}

void connection_close(Connection *conn)
{
    if (conn->socket == NULL) {
        return;
    }
    g_clear_pointer(&conn->socket, bufferevent_free);
    g_clear_pointer(&conn->tick, alarm_free);
    g_mutex_lock(&conn->lock);
    g_clear_pointer(&conn->flush, alarm_free);
    g_mutex_unlock(&conn->lock);
    channels_end_all(conn->channels);
}

static void close_and_notify(Connection *conn, const GError *cause)
{
    g_autoptr(Connection) held = connection_ref(conn);

    connection_close(conn);
    conn->handlers->closed(conn->context, conn, conn->refusal != NULL ? conn->refusal : cause);
}

void connection_send(Connection *conn, const Pb__Frame *frame)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&conn->lock);

    if (conn->flush != NULL) {
        const size_t length = frame_write(conn->outbox, frame);
        conn->largest_sent_bytes = MAX(conn->largest_sent_bytes, length);
        alarm_wake(conn->flush);
    }
}

static void flush_outbox(void *context)
{
    Connection *conn = context;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&conn->lock);

    bufferevent_write_buffer(conn->socket, conn->outbox);
}

/* Under the lock. */
static size_t unsent_bytes(const Connection *conn)
{
    return evbuffer_get_length(conn->outbox) + evbuffer_get_length(bufferevent_get_output(conn->socket));
}

bool connection_has_room(Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&conn->lock);

    return conn->socket != NULL && unsent_bytes(conn) < ROOM_BYTES;
}

/* Bulk data waits for room, so only replies can fill the buffer this far. */
static bool check_peer_reads(Connection *conn, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&conn->lock);

    return unsent_bytes(conn) <= UNREAD_BYTES + 2 * conn->largest_sent_bytes ||
           error_set(error, ERROR_PROBLEM, "the peer keeps sending, and does not read the replies");
}

static void close_soon(Connection *conn, GError *cause)
{
    conn->refusal = cause;
    conn->deadline_ms = 0;
    alarm_set(conn->tick, CLOSE_DELAY_MS);
}

void connection_dismiss(Connection *conn)
{
    close_soon(conn, g_error_new_literal(TRAILHUB_ERROR, ERROR_RETRY, "the request is complete"));
}

void connection_refuse(Connection *conn, const GError *cause)
{
    if (conn->socket == NULL || conn->refusal != NULL) {
        return;
    }
    Pb__Refusal refusal = PB__REFUSAL__INIT;
    refusal.message = cause->message;
    CONNECTION_SEND(conn, REFUSAL, refusal, &refusal);
    close_soon(conn, g_error_copy(cause));
}

void connection_probe(Connection *conn)
{
    if (conn->socket != NULL && conn->deadline_ms > clock_ms() + PROBE_MS) {
        CONNECTION_SEND(conn, PROBE, probe, &(Pb__Empty)PB__EMPTY__INIT);
        conn->deadline_ms = clock_ms() + PROBE_MS;
        alarm_set(conn->tick, PROBE_MS + 1);
    }
}

static void ping(Connection *conn)
{
    if (conn->is_open && connection_has_room(conn)) {
        CONNECTION_SEND(conn, PING, ping, &(Pb__Empty)PB__EMPTY__INIT);
    }
}

static void schedule_tick(Connection *conn)
{
    alarm_set(conn->tick, conn->has_standby && conn->is_open ? STANDBY_PING_MS : PING_MS);
}

void connection_set_has_standby(Connection *conn)
{
    conn->has_standby = true;
}

void connection_set_is_command(Connection *conn)
{
    conn->is_command = true;
}

bool connection_is_command(const Connection *conn)
{
    return conn->is_command;
}

bool connection_has_standby(const Connection *conn)
{
    return conn->has_standby;
}

Rejection connection_rejection(const Connection *conn)
{
    return conn->rejection;
}

bool connection_has_timed_out(const Connection *conn)
{
    return conn->has_timed_out;
}

const Identity *connection_peer(const Connection *conn)
{
    return &conn->peer;
}

X509 *connection_peer_certificate(const Connection *conn)
{
    return conn->socket != NULL ? SSL_get0_peer_certificate(bufferevent_openssl_get_ssl(conn->socket)) : NULL;
}

bool connection_unexpected(const Pb__Frame *frame, GError **error)
{
    const ProtobufCFieldDescriptor *body =
        protobuf_c_message_descriptor_get_field(&pb__frame__descriptor, frame->body_case);

    return error_set(error, ERROR_PROBLEM, "a frame of kind %s is not allowed here",
                     body != NULL ? body->name : "unknown");
}

static void send_hello(Connection *conn)
{
    Pb__Hello hello = PB__HELLO__INIT;

    hello.protocol = PROTOCOL_VERSION;
    hello.release = TRAILHUB_VERSION;
    hello.has_standby = conn->has_standby;
    hello.is_command = conn->is_command;
    CONNECTION_SEND(conn, HELLO, hello, &hello);
}

static bool refuse_version(Connection *conn, const Pb__Hello *hello, GError **error)
{
    error_set(error, ERROR_PROBLEM,
              "the protocol versions differ: the %s, trailhub %s, speaks %d, and the %s, trailhub %.32s, speaks %u",
              role_name(conn->role), TRAILHUB_VERSION, PROTOCOL_VERSION, role_name(conn->peer.role), hello->release,
              hello->protocol);
    error_hint(error, "install the same release at both ends");
    if (conn->handlers->mismatched != NULL) {
        conn->handlers->mismatched(conn->context, conn, *error);
    }
    return false;
}

static bool take_hello(Connection *conn, const Pb__Frame *frame, GError **error)
{
    /* The hub sends its Hello first. If it has refused our certificate, an earlier write would fail before we read
     * why. */
    if (!conn->is_accepted) {
        send_hello(conn);
    }
    if (frame->body_case != PB__FRAME__BODY_HELLO) {
        return connection_unexpected(frame, error);
    }
    if (!tls_peer_identity(bufferevent_openssl_get_ssl(conn->socket), &conn->peer, error)) {
        return false;
    }
    conn->is_command |= conn->role == ROLE_HUB && frame->hello->is_command;
    if (frame->hello->protocol != PROTOCOL_VERSION) {
        return refuse_version(conn, frame->hello, error);
    }
    conn->is_open = true;
    conn->has_standby |= frame->hello->has_standby;
    schedule_tick(conn);
    conn->handlers->opened(conn->context, conn);
    return true;
}

static bool take_frame(Connection *conn, Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REFUSAL) {
        g_autoptr(GError) cause = NULL;
        error_from_peer(&cause, ERROR_PROBLEM, frame->refusal->message);
        error_prefix(&cause, "refused: ");
        conn->rejection = REJECTION_REFUSAL;
        close_and_notify(conn, cause);
        return true;
    }
    if (!conn->is_open) {
        return take_hello(conn, frame, error);
    }
    if (conn->is_accepted && !check_peer_reads(conn, error)) {
        return false;
    }
    switch (frame->body_case) {
    case PB__FRAME__BODY_PING:
        return true;
    case PB__FRAME__BODY_PROBE:
        ping(conn);
        return true;
    case PB__FRAME__BODY_DATA:
        return channels_deliver(conn->channels, frame->data, error);
    case PB__FRAME__BODY_GONE:
        channels_end(conn->channels, frame->gone);
        return true;
    default:
        return conn->handlers->received(conn->context, conn, frame, error);
    }
}

static void on_readable(struct bufferevent *socket, void *context)
{
    g_autoptr(Connection) conn = connection_ref(context);
    struct evbuffer *input = bufferevent_get_input(socket);

    while (conn->socket != NULL && conn->refusal == NULL) {
        g_autoptr(Pb__Frame) frame = NULL;
        g_autoptr(GError) failure = NULL;
        const Role receiver = conn->is_command && conn->role != ROLE_HUB ? ROLE_OPERATOR : conn->role;
        const size_t max_bytes = conn->is_open ? frame_max_bytes(conn->peer.role, receiver) : GREETING_MAX_BYTES;
        if (!frame_read(input, max_bytes, &frame, &failure) || (frame != NULL && !take_frame(conn, frame, &failure))) {
            connection_refuse(conn, failure);
        } else if (frame == NULL) {
            const int64_t silence_ms = conn->has_standby ? STANDBY_SILENCE_MS : SILENCE_MS;
            conn->deadline_ms = conn->is_open ? clock_ms() + silence_ms : conn->deadline_ms;
            return;
        }
    }
    if (conn->socket != NULL) {
        evbuffer_drain(input, evbuffer_get_length(input));
    }
}

static void on_drained(struct bufferevent *socket G_GNUC_UNUSED, void *context)
{
    Connection *conn = context;

    if (conn->is_open && conn->refusal == NULL && conn->handlers->drained != NULL) {
        conn->handlers->drained(conn->context, conn);
    }
}

static void describe_failure(Connection *conn, struct bufferevent *socket, GError **cause)
{
    const int socket_error = EVUTIL_SOCKET_ERROR();
    const long verify_result = SSL_get_verify_result(bufferevent_openssl_get_ssl(socket));

    if (verify_result != X509_V_OK) {
        error_set(cause, ERROR_PROBLEM, "the peer's certificate is refused: %s", tls_verify_error_text(verify_result));
        return;
    }
    for (unsigned long code = 0; (code = bufferevent_get_openssl_error(socket)) != 0;) {
        /* OpenSSL 3 reports an ordinary broken connection as a TLS error. */
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) != SSL_R_UNEXPECTED_EOF_WHILE_READING) {
            error_set(cause, ERROR_PROBLEM, "TLS failed: %s", ERR_reason_error_string(code));
            if (ERR_GET_REASON(code) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED) {
                conn->rejection = REJECTION_NO_CERTIFICATE;
            }
            return;
        }
    }
    error_set(cause, ERROR_RETRY, "%s",
              socket_error == 0 || socket_error == EAGAIN ? "the connection was closed" : g_strerror(socket_error));
}

static void on_event(struct bufferevent *socket, short events, void *context)
{
    g_autoptr(Connection) conn = connection_ref(context);
    g_autoptr(GError) cause = NULL;

    if ((events & BEV_EVENT_CONNECTED) != 0) {
        const int on = 1;
        setsockopt(bufferevent_getfd(socket), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        if (conn->is_accepted) {
            send_hello(conn);
        }
        return;
    }
    describe_failure(conn, socket, &cause);
    /* This event can come before the last frames are read, and one of them may be a refusal. */
    on_readable(socket, conn);
    if (conn->socket != NULL) {
        close_and_notify(conn, cause);
    }
}

/* When many agents connect at once, they wait in the hub's accept queue. An agent that dialled again would go to the
 * end of that queue, behind its own dead connection. */
static bool is_queued(const Connection *conn)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;

    return role_has_many(conn->role) && !conn->is_open && conn->refusal == NULL &&
           clock_ms() < conn->deadline_ms + QUEUED_MS &&
           getpeername(bufferevent_getfd(conn->socket), (struct sockaddr *)&peer, &length) == 0;
}

static void on_tick(void *context)
{
    Connection *conn = context;

    if (clock_ms() >= conn->deadline_ms && !is_queued(conn)) {
        g_autoptr(GError) cause = NULL;
        error_set(&cause, ERROR_RETRY, "the peer has been silent for too long");
        conn->has_timed_out = true;
        close_and_notify(conn, cause);
        return;
    }
    ping(conn);
    schedule_tick(conn);
}

static Connection *connection_new(Loop *loop, SSL_CTX *tls, Role role, evutil_socket_t fd,
                                  const ConnectionHandlers *handlers, void *context)
{
    Connection *conn = g_atomic_rc_box_new0(Connection);

    g_mutex_init(&conn->lock);
    conn->role = role;
    conn->is_accepted = fd >= 0;
    conn->handlers = handlers;
    conn->context = context;
    conn->channels = channels_new();
    conn->outbox = evbuffer_new();
    conn->flush = alarm_new(loop, flush_outbox, conn);
    conn->tick = alarm_new(loop, on_tick, conn);
    conn->deadline_ms = clock_ms() + (conn->is_accepted ? SILENCE_MS : GREETING_MS);
    alarm_set(conn->tick, PING_MS);
    conn->socket = bufferevent_openssl_socket_new(loop, fd, SSL_new(tls),
                                                  fd < 0 ? BUFFEREVENT_SSL_CONNECTING : BUFFEREVENT_SSL_ACCEPTING,
                                                  BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    bufferevent_setcb(conn->socket, on_readable, on_drained, on_event, conn);
    bufferevent_setwatermark(conn->socket, EV_WRITE, ROOM_BYTES / 2, 0);
    bufferevent_enable(conn->socket, EV_READ | EV_WRITE);
    return conn;
}

Connection *connection_accept(Loop *loop, SSL_CTX *tls, evutil_socket_t fd, const ConnectionHandlers *handlers,
                              void *context)
{
    return connection_new(loop, tls, ROLE_HUB, fd, handlers, context);
}

Connection *connection_connect(Loop *loop, SSL_CTX *tls, Role role, const struct sockaddr *address, socklen_t length,
                               const ConnectionHandlers *handlers, void *context)
{
    Connection *conn = connection_new(loop, tls, role, -1, handlers, context);

    if (bufferevent_socket_connect(conn->socket, address, (int)length) != 0) {
        bufferevent_trigger_event(conn->socket, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
    }
    return conn;
}

Channels *connection_channels(Connection *conn)
{
    return conn->channels;
}

void connection_note_progress(Connection *conn)
{
    conn->has_progressed = true;
}

bool connection_has_progressed(const Connection *conn)
{
    return conn->has_progressed;
}
