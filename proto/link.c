#include "proto/link.h"

#include "base/clock.h"
#include "proto/channels.h"
#include "proto/frame.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

enum {
    ROOM_BYTES = 128 << 10,
    UNREAD_BYTES = 1 << 20,
    PING_MS = 5000,
    SILENCE_MS = 30000,
    QUEUED_MS = 60000,
    PROBE_MS = 3000,
    FAREWELL_MS = 1000,
};

struct Link {
    struct bufferevent *connection; /* NULL once closed */
    const LinkHandlers *handlers;
    void *context;
    Role role; /* of this end */
    Identity peer;
    bool is_open;
    GError *refusal;
    Rebuff rebuff;
    Alarm *tick;
    int64_t deadline_ms; /* when the link is given up, unless the peer is heard before */
    Channels *channels;

    GMutex lock; /* guards the rest */
    struct evbuffer *outbox;
    size_t largest_sent_bytes;
    Alarm *flush; /* NULL once closed */
};

Link *link_ref(Link *link)
{
    return g_atomic_rc_box_acquire(link);
}

static void link_clear(void *data)
{
    Link *link = data;

    channels_free(link->channels);
    evbuffer_free(link->outbox);
    g_clear_error(&link->refusal);
    g_mutex_clear(&link->lock);
}

void link_unref(Link *link)
{
    g_atomic_rc_box_release_full(link, link_clear);
}

void link_close(Link *link)
{
    if (link->connection == NULL) {
        return;
    }
    g_clear_pointer(&link->connection, bufferevent_free);
    g_clear_pointer(&link->tick, alarm_free);
    g_mutex_lock(&link->lock);
    g_clear_pointer(&link->flush, alarm_free);
    g_mutex_unlock(&link->lock);
    channels_end_all(link->channels);
}

static void end_link(Link *link, const GError *cause)
{
    g_autoptr(Link) held = link_ref(link);

    link_close(link);
    link->handlers->closed(link->context, link, link->refusal != NULL ? link->refusal : cause);
}

void link_send(Link *link, const Pb__Frame *frame)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&link->lock);

    if (link->flush != NULL) {
        const size_t length = frame_write(link->outbox, frame);
        link->largest_sent_bytes = MAX(link->largest_sent_bytes, length);
        alarm_wake(link->flush);
    }
}

static void flush_outbox(void *context)
{
    Link *link = context;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&link->lock);

    bufferevent_write_buffer(link->connection, link->outbox);
}

/* Under the lock. */
static size_t unsent_bytes(const Link *link)
{
    return evbuffer_get_length(link->outbox) + evbuffer_get_length(bufferevent_get_output(link->connection));
}

bool link_has_room(Link *link)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&link->lock);

    return link->connection != NULL && unsent_bytes(link) < ROOM_BYTES;
}

/* Bulk data waits for room, so only replies can pile up this far. */
static bool check_peer_reads(Link *link, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&link->lock);

    return unsent_bytes(link) <= UNREAD_BYTES + 2 * link->largest_sent_bytes ||
           error_set(error, ERROR_PROBLEM, "the peer goes on sending, and does not read the replies");
}

static void bid_farewell(Link *link, GError *cause)
{
    link->refusal = cause;
    link->deadline_ms = 0;
    alarm_set(link->tick, FAREWELL_MS);
}

void link_dismiss(Link *link)
{
    bid_farewell(link, g_error_new_literal(TRAILHUB_ERROR, ERROR_RETRY, "its business is done"));
}

void link_refuse(Link *link, const GError *cause)
{
    if (link->connection == NULL || link->refusal != NULL) {
        return;
    }
    Pb__Refusal refusal = PB__REFUSAL__INIT;
    refusal.message = cause->message;
    LINK_SEND(link, REFUSAL, refusal, &refusal);
    bid_farewell(link, g_error_copy(cause));
}

void link_probe(Link *link)
{
    Pb__Empty probe = PB__EMPTY__INIT;

    if (link->connection != NULL && link->deadline_ms > clock_ms() + PROBE_MS) {
        LINK_SEND(link, PROBE, probe, &probe);
        link->deadline_ms = clock_ms() + PROBE_MS;
        alarm_set(link->tick, PROBE_MS + 1);
    }
}

static void ping(Link *link)
{
    Pb__Empty empty = PB__EMPTY__INIT;

    if (link->is_open && link_has_room(link)) {
        LINK_SEND(link, PING, ping, &empty);
    }
}

Rebuff link_rebuff(const Link *link)
{
    return link->rebuff;
}

const Identity *link_peer(const Link *link)
{
    return &link->peer;
}

X509 *link_peer_certificate(const Link *link)
{
    return link->connection != NULL ? SSL_get0_peer_certificate(bufferevent_openssl_get_ssl(link->connection)) : NULL;
}

bool link_unexpected(const Pb__Frame *frame, GError **error)
{
    return error_set(error, ERROR_PROBLEM, "a frame of kind %s is not allowed here", frame_kind(frame));
}

static void greet(Link *link)
{
    Pb__Hello hello = PB__HELLO__INIT;

    hello.protocol = PROTOCOL_VERSION;
    hello.release = TRAILHUB_VERSION;
    LINK_SEND(link, HELLO, hello, &hello);
}

static bool refuse_version(Link *link, const Pb__Hello *hello, GError **error)
{
    error_set(error, ERROR_PROBLEM,
              "the protocol versions differ: the %s, trailhub %s, speaks %d, and the %s, trailhub %.32s, speaks %u",
              role_name(link->role), TRAILHUB_VERSION, PROTOCOL_VERSION, role_name(link->peer.role), hello->release,
              hello->protocol);
    error_hint(error, "install the same release at both ends");
    if (link->handlers->mismatched != NULL) {
        link->handlers->mismatched(link->context, link, *error);
    }
    return false;
}

static bool take_greeting(Link *link, const Pb__Frame *frame, GError **error)
{
    /* The hub speaks first. Had it refused our certificate, a write would fail before its alert was read. */
    if (link->role != ROLE_HUB) {
        greet(link);
    }
    if (frame->body_case != PB__FRAME__BODY_HELLO) {
        return link_unexpected(frame, error);
    }
    if (!tls_peer_identity(bufferevent_openssl_get_ssl(link->connection), &link->peer, error)) {
        return false;
    }
    if (frame->hello->protocol != PROTOCOL_VERSION) {
        return refuse_version(link, frame->hello, error);
    }
    link->is_open = true;
    link->handlers->opened(link->context, link);
    return true;
}

static bool take_frame(Link *link, Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REFUSAL) {
        g_autoptr(GError) cause = NULL;
        error_from_peer(&cause, ERROR_PROBLEM, frame->refusal->message);
        error_prefix(&cause, "refused: ");
        link->rebuff = REBUFF_REFUSAL;
        end_link(link, cause);
        return true;
    }
    if (!link->is_open) {
        return take_greeting(link, frame, error);
    }
    if (link->role == ROLE_HUB && !check_peer_reads(link, error)) {
        return false;
    }
    switch (frame->body_case) {
    case PB__FRAME__BODY_PING:
        return true;
    case PB__FRAME__BODY_PROBE:
        ping(link);
        return true;
    case PB__FRAME__BODY_DATA:
        return channels_deliver(link->channels, frame->data, error);
    case PB__FRAME__BODY_GONE:
        channels_end(link->channels, frame->gone);
        return true;
    default:
        return link->handlers->received(link->context, link, frame, error);
    }
}

static void on_readable(struct bufferevent *connection, void *context)
{
    g_autoptr(Link) link = link_ref(context);
    struct evbuffer *input = bufferevent_get_input(connection);

    while (link->connection != NULL && link->refusal == NULL) {
        g_autoptr(Pb__Frame) frame = NULL;
        g_autoptr(GError) failure = NULL;
        const size_t max_bytes = link->is_open ? frame_max_bytes(link->peer.role, link->role) : GREETING_MAX_BYTES;
        if (!frame_read(input, max_bytes, &frame, &failure) || (frame != NULL && !take_frame(link, frame, &failure))) {
            link_refuse(link, failure);
        } else if (frame == NULL) {
            link->deadline_ms = link->is_open ? clock_ms() + SILENCE_MS : link->deadline_ms;
            return;
        }
    }
    if (link->connection != NULL) {
        evbuffer_drain(input, evbuffer_get_length(input));
    }
}

static void on_drained(struct bufferevent *connection G_GNUC_UNUSED, void *context)
{
    Link *link = context;

    if (link->is_open && link->refusal == NULL && link->handlers->drained != NULL) {
        link->handlers->drained(link->context, link);
    }
}

static void describe_failure(Link *link, struct bufferevent *connection, GError **cause)
{
    const int socket_error = EVUTIL_SOCKET_ERROR();
    const long verdict = SSL_get_verify_result(bufferevent_openssl_get_ssl(connection));

    if (verdict != X509_V_OK) {
        error_set(cause, ERROR_PROBLEM, "the peer's certificate is refused: %s", tls_verdict_text(verdict));
        return;
    }
    for (unsigned long code = 0; (code = bufferevent_get_openssl_error(connection)) != 0;) {
        /* OpenSSL 3 reports a connection that was merely cut as an error of its own. */
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) != SSL_R_UNEXPECTED_EOF_WHILE_READING) {
            error_set(cause, ERROR_PROBLEM, "TLS failed: %s", ERR_reason_error_string(code));
            if (ERR_GET_REASON(code) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED) {
                link->rebuff = REBUFF_NO_CERTIFICATE;
            }
            return;
        }
    }
    error_set(cause, ERROR_RETRY, "%s",
              socket_error == 0 || socket_error == EAGAIN ? "the connection was closed" : g_strerror(socket_error));
}

static void on_event(struct bufferevent *connection, short events, void *context)
{
    g_autoptr(Link) link = link_ref(context);
    g_autoptr(GError) cause = NULL;

    if ((events & BEV_EVENT_CONNECTED) != 0) {
        const int on = 1;
        setsockopt(bufferevent_getfd(connection), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        if (link->role == ROLE_HUB) {
            greet(link);
        }
        return;
    }
    describe_failure(link, connection, &cause);
    /* The end can be announced before the last frames were handed over, a refusal among them. */
    on_readable(connection, link);
    if (link->connection != NULL) {
        end_link(link, cause);
    }
}

/* When many agents come at once, the hub's kernel has taken a connection long before the hub gets to it. Dialling again
 * would put the agent at the end of that queue, behind its own dead connection. */
static bool is_queued(const Link *link)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;

    return role_has_many(link->role) && !link->is_open && link->refusal == NULL &&
           clock_ms() < link->deadline_ms + QUEUED_MS &&
           getpeername(bufferevent_getfd(link->connection), (struct sockaddr *)&peer, &length) == 0;
}

static void on_tick(void *context)
{
    Link *link = context;

    if (clock_ms() >= link->deadline_ms && !is_queued(link)) {
        g_autoptr(GError) cause = NULL;
        error_set(&cause, ERROR_RETRY, "the peer has been silent for too long");
        end_link(link, cause);
        return;
    }
    ping(link);
    alarm_set(link->tick, PING_MS);
}

static Link *link_new(Loop *loop, SSL_CTX *tls, Role role, evutil_socket_t fd, const LinkHandlers *handlers,
                      void *context)
{
    Link *link = g_atomic_rc_box_new0(Link);

    g_mutex_init(&link->lock);
    link->role = role;
    link->handlers = handlers;
    link->context = context;
    link->channels = channels_new();
    link->outbox = evbuffer_new();
    link->flush = alarm_new(loop, flush_outbox, link);
    link->tick = alarm_new(loop, on_tick, link);
    link->deadline_ms = clock_ms() + (role == ROLE_HUB ? SILENCE_MS : GREETING_MS);
    alarm_set(link->tick, PING_MS);
    link->connection = bufferevent_openssl_socket_new(loop, fd, SSL_new(tls),
                                                      fd < 0 ? BUFFEREVENT_SSL_CONNECTING : BUFFEREVENT_SSL_ACCEPTING,
                                                      BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    bufferevent_setcb(link->connection, on_readable, on_drained, on_event, link);
    bufferevent_setwatermark(link->connection, EV_WRITE, ROOM_BYTES / 2, 0);
    bufferevent_enable(link->connection, EV_READ | EV_WRITE);
    return link;
}

Link *link_accept(Loop *loop, SSL_CTX *tls, evutil_socket_t fd, const LinkHandlers *handlers, void *context)
{
    return link_new(loop, tls, ROLE_HUB, fd, handlers, context);
}

Link *link_connect(Loop *loop, SSL_CTX *tls, Role role, const struct sockaddr *address, socklen_t length,
                   const LinkHandlers *handlers, void *context)
{
    Link *link = link_new(loop, tls, role, -1, handlers, context);

    if (bufferevent_socket_connect(link->connection, address, (int)length) != 0) {
        bufferevent_trigger_event(link->connection, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
    }
    return link;
}

uint32_t link_channel_open(Link *link, Latch *latch, size_t capacity_bytes)
{
    return channels_open(link->channels, latch, capacity_bytes);
}

void link_channel_close(Link *link, uint32_t channel)
{
    channels_close(link->channels, channel);
}

bool link_channel_take(Link *link, uint32_t channel, GBytes **bytes, GError **error)
{
    return channels_take(link->channels, channel, bytes, error);
}
