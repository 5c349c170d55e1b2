#include "cli/operate/wait.h"

#include "cli/common/client.h"
#include "net/replies.h"

bool wait_for_verdict(const Invocation *invocation, Pb__Wait *request, GError **error)
{
    const Config *config = invocation->config;
    Pb__Frame frame = PB__FRAME__INIT;

    /* Checked here too, because the hub may be unreachable. Only the hub's configuration has to list the spokes. */
    for (size_t i = 0; config->sources->len > 0 && i < request->n_spokes; i++) {
        if (config_spoke(config, request->spokes[i], error) == NULL) {
            return false;
        }
    }
    frame.body_case = PB__FRAME__BODY_WAIT;
    frame.wait = request;
    g_autoptr(Pb__Frame) answer = client_ask(
        config, &(Exchange){&frame, PB__FRAME__BODY_VERDICT, .retries = true, .timeout_ms = invocation->timeout_ms},
        error);
    return answer != NULL && verdict_check(answer->verdict, error);
}

bool command_wait(const Invocation *invocation, GError **error)
{
    Pb__Wait request = PB__WAIT__INIT;

    request.spokes = invocation->arguments;
    request.n_spokes = invocation->argument_count;
    return wait_for_verdict(invocation, &request, error);
}
