#include "cli/client.h"
#include "cli/command.h"
#include "cli/status_report.h"

#include <stdio.h>

enum {
    TIMEOUT_MS = 10000
};

bool command_status(const Invocation *invocation, GError **error)
{
    Pb__Frame request = PB__FRAME__INIT;
    Pb__Empty empty = PB__EMPTY__INIT;

    request.body_case = PB__FRAME__BODY_STATUS_REQUEST;
    request.status_request = &empty;
    g_autoptr(Pb__Frame) answer =
        client_ask(invocation->config, &(Exchange){&request, PB__FRAME__BODY_STATUS, false, TIMEOUT_MS}, error);
    if (answer == NULL) {
        return error_is(*error, ERROR_RETRY) &&
               error_hint(error, "is it running? `trailhub run` or `trailhub hub` starts it");
    }
    g_autofree char *report = invocation->json ? status_as_json(answer->status) : status_as_text(answer->status);
    (void)fputs(report, stdout);
    return status_is_well(answer->status);
}
