/* Local datagram sockets, named as $NOTIFY_SOCKET is: by an absolute path, or by "@" and an abstract name. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct sockaddr_un address;
    socklen_t length;
} Mailbox;

/* The one that an environment variable names, which must be set. Fails with ERROR_CONFIG. */
MUST_CHECK bool mailbox_from_variable(Mailbox *mailbox, const char *variable, GError **error);
/* A socket that never blocks, and has no name yet. -1 on failure. */
int mailbox_socket(GError **error);
/* Sets errno on failure. */
bool mailbox_send(int fd, const Mailbox *mailbox, const char *text);
