#include "cli/command.h"
#include "cli/daemon.h"

bool command_spoke(const Invocation *invocation, GError **error)
{
    void *spoke = (void *)config_spoke(invocation->config, invocation->arguments[0], error);

    return spoke != NULL && daemon_run(invocation->config, &(RoleChoice){.spokes = &(GPtrArray){&spoke, 1}}, error);
}
