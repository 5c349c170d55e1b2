#include "cli/common/command.h"
#include "cli/daemon/daemon.h"
#include "config/read/config_file.h"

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
