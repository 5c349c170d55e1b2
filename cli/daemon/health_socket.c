#include "cli/daemon/health_socket.h"

#include "cli/daemon/unix_datagram.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "TRAILHUB_HEALTH_SOCKET"

struct HealthSocket {
    UnixAddress own;
    struct event *asked; /* NULL without the variable */
};

static bool is_wanted(void)
{
    const char *name = g_getenv(VARIABLE);

    return name != NULL && name[0] != '\0';
}

static void on_asked(evutil_socket_t fd, short events G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    UnixAddress asker = {.length = sizeof asker.address};
    char question = 0;

    if (recvfrom(fd, &question, 1, 0, (struct sockaddr *)&asker.address, &asker.length) >= 0) {
        unix_datagram_send(fd, &asker, "!");
    }
}

static bool claim(int fd, const UnixAddress *own, GError **error)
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
    return error_hint(error, "set " VARIABLE " to a name that nothing else uses, in a directory that can be written");
}

HealthSocket *health_socket_open(Loop *loop, GError **error)
{
    g_autofree HealthSocket *pulse = g_new0(HealthSocket, 1);

    if (!is_wanted()) {
        return g_steal_pointer(&pulse);
    }
    const int fd = unix_address_from_variable(&pulse->own, VARIABLE, error) ? unix_datagram_socket(error) : -1;
    if (fd < 0) {
        return NULL;
    }
    if (!claim(fd, &pulse->own, error)) {
        close(fd);
        return NULL;
    }
    pulse->asked = event_new(loop, fd, EV_READ | EV_PERSIST, on_asked, NULL);
    event_add(pulse->asked, NULL);
    return g_steal_pointer(&pulse);
}

void health_socket_free(HealthSocket *pulse)
{
    if (pulse->asked != NULL) {
        const int fd = event_get_fd(pulse->asked);
        event_free(pulse->asked);
        if (pulse->own.address.sun_path[0] == '/') {
            unlink(pulse->own.address.sun_path);
        }
        close(fd);
    }
    g_free(pulse);
}

static bool ask(int fd, const UnixAddress *daemon, int timeout_ms, GError **error)
{
    /* Given only a family, the kernel picks a name, to which the answer can go. */
    const struct sockaddr any = {.sa_family = AF_UNIX};

    /* EAGAIN means that earlier questions still lie unread. */
    if (bind(fd, &any, sizeof any.sa_family) != 0 || (!unix_datagram_send(fd, daemon, "?") && errno != EAGAIN)) {
        error_from_errno(error, "no daemon answers at %s", g_getenv(VARIABLE));
        return error_hint(error, "start it with the same " VARIABLE ", or see its log for why it ended");
    }
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "the daemon at %s has not answered in %g s", g_getenv(VARIABLE), timeout_ms / 1e3);
    return error_hint(error, "unless its log shows that it is still starting, restart it");
}

bool health_socket_probe(int timeout_ms, GError **error)
{
    UnixAddress daemon;

    if (!is_wanted()) {
        error_set(error, ERROR_CONFIG, "$" VARIABLE " is not set");
        return error_hint(error, "give the daemon and this command the same one, such as /run/trailhub/health");
    }
    const int fd = unix_address_from_variable(&daemon, VARIABLE, error) ? unix_datagram_socket(error) : -1;
    const bool answered = fd >= 0 && ask(fd, &daemon, timeout_ms, error);

    if (fd >= 0) {
        close(fd);
    }
    return answered;
}
