#include "ingest/transport/olr_socket.h"

#include "base/clock.h"
#include "net/address.h"
#include "net/tcp_keepalive.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

enum {
    SEND_TIMEOUT_MS = 60000,
    READ_BYTES = 256 << 10,
};

struct OlrSocket {
    int fd;
    Latch *latch;
    GString *input;
    size_t taken_bytes; /* of `input` */
    size_t last_frame_at;
};

static bool fail_retry(const char *what, int cause, GError **error)
{
    return error_set(error, ERROR_RETRY, "%s: %s", what, g_strerror(cause));
}

static void set_options(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    tcp_keepalive_set(fd, (TcpKeepalive){.idle_s = 30, .interval_s = 10, .count = 3});
}

static bool wait_until_writable(OlrSocket *socket, int64_t timeout_ms, const char *what, GError **error)
{
    const int64_t deadline_ms = clock_ms() + timeout_ms;

    while (poll(&(struct pollfd){socket->fd, POLLOUT, 0}, 1, 0) <= 0) {
        if (clock_until(deadline_ms) == 0) {
            return fail_retry(what, ETIMEDOUT, error);
        }
        if (!latch_wait_socket(socket->latch, socket->fd, POLLOUT, clock_until(deadline_ms), error)) {
            return false;
        }
    }
    return true;
}

static OlrSocket *connect_to(const Addresses *address, int64_t timeout_ms, Latch *latch, GError **error)
{
    static const char WHAT[] = "cannot connect";
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0) {
        fail_retry(WHAT, errno, error);
        return NULL;
    }
    g_autoptr(OlrSocket) socket = g_new(OlrSocket, 1);
    *socket = (OlrSocket){.fd = fd, .latch = latch, .input = g_string_new(NULL)};
    set_options(fd);
    int cause = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (cause == EINPROGRESS) {
        if (!wait_until_writable(socket, timeout_ms, WHAT, error)) {
            return NULL;
        }
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    return cause == 0 || fail_retry(WHAT, cause, error) ? g_steal_pointer(&socket) : NULL;
}

OlrSocket *olr_socket_open(const ConfigAddress *address, int64_t timeout_ms, Latch *latch, GError **error)
{
    g_autoptr(Addresses) addresses = address_resolve(address, error);

    for (const Addresses *next = addresses; next != NULL; next = next->ai_next) {
        OlrSocket *socket = connect_to(next, timeout_ms, latch, next->ai_next == NULL ? error : NULL);
        if (socket != NULL) {
            return socket;
        }
    }
    return NULL;
}

void olr_socket_close(OlrSocket *socket)
{
    close(socket->fd);
    g_string_free(socket->input, TRUE);
    g_free(socket);
}

bool olr_socket_send(OlrSocket *socket, const Pb__OlrRequest *request, GError **error)
{
    static const char WHAT[] = "the connection was lost";
    g_autoptr(GString) frame = g_string_new(NULL);

    olr_frame_append(frame, request);
    while (frame->len > 0) {
        if (!wait_until_writable(socket, SEND_TIMEOUT_MS, WHAT, error)) {
            return false;
        }
        const ssize_t sent = send(socket->fd, frame->str, frame->len, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN && errno != EINTR) {
            return fail_retry(WHAT, errno, error);
        }
        g_string_erase(frame, 0, MAX(sent, 0));
    }
    return true;
}

static bool receive(OlrSocket *socket, bool *has_received, GError **error)
{
    if (socket->taken_bytes == socket->input->len) {
        bytes_reset(&socket->input);
    } else if (socket->taken_bytes > 0) {
        g_string_erase(socket->input, 0, (gssize)socket->taken_bytes);
    }
    socket->taken_bytes = 0;
    uint8_t *room = bytes_reserve(socket->input, READ_BYTES);
    const ssize_t length = recv(socket->fd, room, READ_BYTES, 0);
    *has_received = length > 0;
    if (length == 0) {
        return error_set(error, ERROR_RETRY, "it closed the connection");
    }
    if (length < 0) {
        return errno == EAGAIN || errno == EINTR || fail_retry("the connection was lost", errno, error);
    }
    /* OpenLogReplicator's socket holds back its last small writes until the earlier ones are acknowledged. */
    setsockopt(socket->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    bytes_advance(socket->input, room + length);
    return true;
}

bool olr_socket_take(OlrSocket *socket, Cursor *body, GError **error)
{
    for (bool has_received = true; has_received;) {
        Cursor input = cursor_over(socket->input->str + socket->taken_bytes, socket->input->len - socket->taken_bytes);
        if (!olr_frame_take(&input, body, error)) {
            return false;
        }
        if (!body->failed) {
            socket->last_frame_at = socket->taken_bytes;
            socket->taken_bytes = socket->input->len - cursor_left(&input);
            return true;
        }
        if (!receive(socket, &has_received, error)) {
            return false;
        }
    }
    return true;
}

void olr_socket_put_back(OlrSocket *socket)
{
    socket->taken_bytes = socket->last_frame_at;
}

bool olr_socket_wait(OlrSocket *socket, int64_t timeout_ms, GError **error)
{
    return latch_wait_socket(socket->latch, socket->fd, POLLIN, timeout_ms, error);
}

bool olr_socket_poll(OlrSocket *socket, int timeout_ms)
{
    return poll(&(struct pollfd){socket->fd, POLLIN, 0}, 1, timeout_ms) > 0;
}

bool olr_socket_has_part(const OlrSocket *socket)
{
    return socket->taken_bytes < socket->input->len;
}
