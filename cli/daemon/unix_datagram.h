/* Unix datagram sockets. As in $NOTIFY_SOCKET, an address is an absolute path, or "@" and an abstract name. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct sockaddr_un address;
    socklen_t length;
} UnixAddress;

/* The environment variable must be set. Fails with ERROR_CONFIG. */
MUST_CHECK bool unix_address_from_variable(UnixAddress *peer, const char *variable, GError **error);
/* Returns an unbound, non-blocking socket, or -1. */
int unix_datagram_socket(GError **error);
/* Sets errno on failure. */
bool unix_datagram_send(int fd, const UnixAddress *peer, const char *text);
