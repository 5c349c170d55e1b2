/* Unix datagram sockets. As in $NOTIFY_SOCKET, an address is an absolute path, or "@" and an abstract name. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct sockaddr_un address;
    socklen_t length;
} UnixAddress;

/* Reads `peer` from an environment variable, which must be set. Returns an unbound, non-blocking socket, or -1. */
int unix_datagram_open(UnixAddress *peer, const char *variable, GError **error);
/* Sets errno on failure. */
bool unix_datagram_send(int fd, const UnixAddress *peer, const char *text);
