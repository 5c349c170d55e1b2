/* The commands that run roles: `run`, `hub`, `capture`, `spoke` and `ingest`. */
#include "cli/certs/certs.h"
#include "cli/common/command.h"
#include "cli/common/config_check.h"
#include "cli/common/duplicate_targets.h"
#include "cli/daemon/daemon.h"
#include "config/read/config_file.h"
#include "ingest/ingest.h"
#include "net/node.h"
#include "plan/feed_config.h"

bool command_run(const Invocation *invocation, GError **error)
{
    Config *config = invocation->config;
    g_autoptr(GPtrArray) ingests = g_ptr_array_new();
    g_autoptr(GPtrArray) captures = g_ptr_array_new();
    const RoleChoice roles = {true, ingests, captures, config->spokes, invocation->data_dir};

    for (guint i = 0; i < config->sources->len; i++) {
        ConfigSource *source = config->sources->pdata[i];
        if (source->feed != NULL) {
            g_ptr_array_add(ingests, source);
        }
        if (!config_is_migration(config, source)) {
            g_ptr_array_add(captures, source);
        }
    }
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

bool command_ingest(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    ConfigSource *source = (ConfigSource *)config_source(config, invocation->arguments[0], error);

    if (source == NULL) {
        return false;
    }
    const Identity identity = identity_of(ROLE_INGEST, source->name);
    if (!node_check_configured(config, &identity, error)) {
        return false;
    }
    g_autoptr(GPtrArray) findings = findings_new();
    if (ingest_can_start_alone(config, source)) {
        feed_config_check_migration(config, source, findings);
    }
    return (findings->len == 0 || finding_to_error(findings->pdata[0], error)) &&
           daemon_run(config, &(RoleChoice){.ingests = &(GPtrArray){(void **)&source, 1}}, error);
}
