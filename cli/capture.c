#include "cli/command.h"
#include "cli/daemon.h"

bool command_capture(const Invocation *invocation, GError **error)
{
    void *source = (void *)config_source(invocation->config, invocation->arguments[0], error);

    return source != NULL && daemon_run(invocation->config, &(RoleChoice){.captures = &(GPtrArray){&source, 1}}, error);
}
