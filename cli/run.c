#include "cli/certs.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/feeders.h"
#include "cli/vetting.h"

bool command_run(const Invocation *invocation, GError **error)
{
    /* The agents are on this host, from which the hub's public address may not be reachable. */
    Config config = *invocation->config;

    config.address = config.listen;
    return vet_rules(&config, error) && vet_dsns(&config, error) && feeders_vet(&config, error) &&
           certs_issue_for(&config, error) &&
           daemon_run(&config, &(RoleChoice){.hub = true, .captures = config.sources, .spokes = config.spokes}, error);
}
