#include "target/postgres/session/close_wait.h"

#include "base/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 10000
};

void parting_close(Target *target)
{
    const int64_t deadline_ms = clock_ms() + PATIENCE_MS;
    struct pollfd server = {fcntl(PQsocket(target->database->connection), F_DUPFD_CLOEXEC, 0), POLLIN, 0};
    char ignored[4096];

    pg_close(target);
    if (server.fd < 0) {
        return;
    }
    shutdown(server.fd, SHUT_WR);
    while (clock_ms() < deadline_ms &&
           (poll(&server, 1, (int)clock_until(deadline_ms)) <= 0 || read(server.fd, ignored, sizeof ignored) > 0)) {
    }
    close(server.fd);
}
