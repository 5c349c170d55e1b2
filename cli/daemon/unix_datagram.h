/* Local datagram sockets, named as $NOTIFY_SOCKET is: by an absolute path, or by "@" and an abstract name. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct sockaddr_un address;
    socklen_t length;
} UnixAddress;

/* The one that an environment variable names, which must be set. Fails with ERROR_CONFIG. */
MUST_CHECK bool unix_address_from_variable(UnixAddress *mailbox, const char *variable, GError **error);
/* A socket that never blocks, and has no name yet. -1 on failure. */
int unix_datagram_socket(GError **error);
/* Sets errno on failure. */
bool unix_datagram_send(int fd, const UnixAddress *mailbox, const char *text);
