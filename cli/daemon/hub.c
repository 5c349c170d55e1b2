#include "cli/common/command.h"
#include "cli/common/config_check.h"
#include "cli/daemon/daemon.h"

bool command_hub(const Invocation *invocation, GError **error)
{
    return config_check_rules(invocation->config, error) &&
           daemon_run(invocation->config, &(RoleChoice){.hub = true, .data_dir = invocation->data_dir}, error);
}
