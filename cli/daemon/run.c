#include "cli/certs/certs.h"
#include "cli/common/command.h"
#include "cli/common/config_check.h"
#include "cli/common/duplicate_targets.h"
#include "cli/daemon/daemon.h"
#include "config/read/config_file.h"

bool command_run(const Invocation *invocation, GError **error)
{
    Config *config = invocation->config;
    const RoleChoice roles = {true, config->sources, config->spokes, invocation->data_dir};

    /* The agents are on this host, from which the hub's public address may not be reachable. */
    config_dial_locally(config);
    return config_check_rules(config, error) && config_check_dsns(config, error) &&
           duplicate_targets_check(config, error) && certs_issue_for(config, error) &&
           daemon_run(config, &roles, error);
}
