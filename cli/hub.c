#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/vetting.h"

bool command_hub(const Invocation *invocation, GError **error)
{
    return vet_rules(invocation->config, error) &&
           daemon_run(invocation->config, &(RoleChoice){.hub = true, .data_dir = invocation->data_dir}, error);
}
