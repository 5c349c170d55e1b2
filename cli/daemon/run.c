/* The commands that run roles: `run`, `hub`, `capture` and `spoke`. */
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

    /* The agents are on this host, which may not be able to reach the hub's public address. */
    config_dial_locally(config);
    return config_check_rules(config, error) && config_check_dsns(config, error) &&
           duplicate_targets_check(config, error) && certs_issue_for(config, error) &&
           daemon_run(config, &roles, error);
}

bool command_hub(const Invocation *invocation, GError **error)
{
    return config_check_rules(invocation->config, error) &&
           daemon_run(invocation->config, &(RoleChoice){.hub = true, .data_dir = invocation->data_dir}, error);
}

bool command_capture(const Invocation *invocation, GError **error)
{
    Config *config = invocation->config;
    const char *name = invocation->arguments[0];

    if (config->path == NULL && !config_add_source(config, name, invocation->dsn, error)) {
        return false;
    }
    void *source = (void *)config_source(config, name, error);
    return source != NULL && daemon_run(config, &(RoleChoice){.captures = &(GPtrArray){&source, 1}}, error);
}

bool command_spoke(const Invocation *invocation, GError **error)
{
    Config *config = invocation->config;
    const char *name = invocation->arguments[0];

    if (config->path == NULL && !config_add_spoke(config, name, invocation->dsn, error)) {
        return false;
    }
    void *spoke = (void *)config_spoke(config, name, error);
    return spoke != NULL && daemon_run(config, &(RoleChoice){.spokes = &(GPtrArray){&spoke, 1}}, error);
}
