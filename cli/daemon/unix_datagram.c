#include "cli/daemon/unix_datagram.h"

#include <stddef.h>

int unix_datagram_open(UnixAddress *peer, const char *variable, GError **error)
{
    const char *name = g_getenv(variable);
    const size_t length = strlen(name);

    if ((name[0] != '/' && name[0] != '@') || length >= sizeof peer->address.sun_path) {
        error_set(error, ERROR_CONFIG, "$%s does not name a socket: \"%s\"", variable, name);
        error_hint(error, "give an absolute path, or @ and an abstract name, in at most %zu bytes",
                   sizeof peer->address.sun_path - 1);
        return -1;
    }
    *peer = (UnixAddress){{.sun_family = AF_UNIX}, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)};
    g_strlcpy(peer->address.sun_path, name, sizeof peer->address.sun_path);
    if (name[0] == '@') {
        peer->address.sun_path[0] = '\0';
    }
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        error_from_errno(error, "cannot create a Unix socket");
    }
    return fd;
}

bool unix_datagram_send(int fd, const UnixAddress *peer, const char *text)
{
    return sendto(fd, text, strlen(text), 0, (const struct sockaddr *)&peer->address, peer->length) >= 0;
}
