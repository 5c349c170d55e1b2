#include "cli/daemon/health_socket.h"

#include "cli/common/command.h"
#include "cli/daemon/unix_datagram.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "TRAILHUB_HEALTH_SOCKET"

struct HealthSocket {
    UnixAddress own;
    struct event *readable; /* NULL without the variable */
};

static bool is_enabled(void)
{
    const char *name = g_getenv(VARIABLE);

    return name != NULL && name[0] != '\0';
}

static void on_request(evutil_socket_t fd, short events G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    UnixAddress sender = {.length = sizeof sender.address};
    char request = 0;

    if (recvfrom(fd, &request, 1, 0, (struct sockaddr *)&sender.address, &sender.length) >= 0) {
        unix_datagram_send(fd, &sender, "!");
    }
}

static bool bind_socket(int fd, const UnixAddress *own, GError **error)
{
    struct stat found;

    if (lstat(own->address.sun_path, &found) == 0 && S_ISSOCK(found.st_mode) && !unix_datagram_send(fd, own, "?") &&
        errno == ECONNREFUSED) {
        unlink(own->address.sun_path);
    }
    if (bind(fd, (const struct sockaddr *)&own->address, own->length) == 0) {
        return true;
    }
    error_from_errno(error, "cannot answer health checks at %s", g_getenv(VARIABLE));
    return error_hint(error, "set " VARIABLE " to a name that nothing else uses, in a writable directory");
}

HealthSocket *health_socket_open(Loop *loop, GError **error)
{
    g_autofree HealthSocket *health = g_new0(HealthSocket, 1);

    if (!is_enabled()) {
        return g_steal_pointer(&health);
    }
    const int fd = unix_datagram_open(&health->own, VARIABLE, error);
    if (fd < 0) {
        return NULL;
    }
    if (!bind_socket(fd, &health->own, error)) {
        close(fd);
        return NULL;
    }
    health->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_request, NULL);
    event_add(health->readable, NULL);
    return g_steal_pointer(&health);
}

void health_socket_free(HealthSocket *health)
{
    if (health->readable != NULL) {
        const int fd = event_get_fd(health->readable);
        event_free(health->readable);
        if (health->own.address.sun_path[0] == '/') {
            unlink(health->own.address.sun_path);
        }
        close(fd);
    }
    g_free(health);
}

static bool ask(int fd, const UnixAddress *daemon, int timeout_ms, GError **error)
{
    /* With only a family, bind() picks a name. The socket needs one to receive the answer. */
    const struct sockaddr any = {.sa_family = AF_UNIX};

    /* EAGAIN means that the daemon has not read earlier requests yet. */
    if (bind(fd, &any, sizeof any.sa_family) != 0 || (!unix_datagram_send(fd, daemon, "?") && errno != EAGAIN)) {
        error_from_errno(error, "no daemon answers at %s", g_getenv(VARIABLE));
        return error_hint(error, "start it with the same " VARIABLE ", or look in its log for why it exited");
    }
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "the daemon at %s did not answer within %g s", g_getenv(VARIABLE),
              timeout_ms / 1e3);
    return error_hint(error, "restart it, unless its log shows that it is still starting");
}

bool command_health(const Invocation *invocation, GError **error)
{
    const int timeout_ms = (int)MIN(invocation->timeout_ms, INT_MAX);
    UnixAddress daemon;

    if (!is_enabled()) {
        error_set(error, ERROR_CONFIG, "$" VARIABLE " is not set");
        return error_hint(error,
                          "set it to the same path for the daemon and for this command, such as /run/trailhub/health");
    }
    const int fd = unix_datagram_open(&daemon, VARIABLE, error);
    const bool answered = fd >= 0 && ask(fd, &daemon, timeout_ms, error);

    if (fd >= 0) {
        close(fd);
    }
    if (answered) {
        puts("ok");
    }
    return answered;
}
