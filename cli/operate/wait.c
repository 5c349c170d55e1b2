#include "cli/common/client.h"

bool command_wait(const Invocation *invocation, GError **error)
{
    Pb__Wait request = PB__WAIT__INIT;

    request.spokes = invocation->arguments;
    request.n_spokes = invocation->argument_count;
    return client_wait(invocation, &request, error);
}
