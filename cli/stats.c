#include "cli/command.h"

bool command_stats(const Invocation *invocation G_GNUC_UNUSED, GError **error)
{
    return error_set(error, ERROR_CONFIG, "stats is not supported yet");
}
