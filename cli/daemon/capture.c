#include "cli/common/command.h"
#include "cli/daemon/daemon.h"
#include "config/read/config_file.h"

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
