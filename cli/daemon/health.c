#include "cli/common/command.h"
#include "cli/daemon/health_socket.h"

#include <stdio.h>

enum {
    PATIENCE_MS = 5000
};

bool command_health(const Invocation *invocation, GError **error)
{
    const int64_t timeout_ms = invocation->timeout_ms < 0 ? PATIENCE_MS : invocation->timeout_ms;

    if (!health_socket_probe((int)MIN(timeout_ms, INT_MAX), error)) {
        return false;
    }
    puts("ok");
    return true;
}
