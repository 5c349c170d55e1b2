#include "cli/certs.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/feeders.h"
#include "cli/vetting.h"

bool command_run(const Invocation *invocation, GError **error)
{
    Config *config = invocation->config;
    const RoleChoice roles = {true, config->sources, config->spokes, invocation->data_dir};

    /* The agents are on this host, from which the hub's public address may not be reachable. */
    config_dial_locally(config);
    return vet_rules(config, error) && vet_dsns(config, error) && feeders_vet(config, error) &&
           certs_issue_for(config, error) && daemon_run(config, &roles, error);
}
