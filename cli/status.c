#include "capture/signpost.h"
#include "cli/client.h"
#include "cli/command.h"
#include "cli/status_report.h"

#include <stdio.h>

enum {
    TIMEOUT_MS = 10000
};

static void show(const Invocation *invocation, const Pb__Status *status)
{
    g_autofree char *report = invocation->json ? status_as_json(status) : status_as_text(status);
    (void)fputs(report, stdout);
}

/* With the hub away, what matters is how long the sources can do without it. */
static Pb__Status *ask_local_captures(const Config *config)
{
    Pb__Status *status = MESSAGE_NEW(status);

    for (guint i = 0; i < config->sources->len; i++) {
        Pb__Report *report = signpost_read(config, config->sources->pdata[i]);
        if (report != NULL) {
            Pb__FeedStatus *source = MESSAGE_NEW(feed_status);
            source->report = report;
            source->lag_us = report->lag_us;
            MESSAGE_APPEND(status, sources, source);
        }
    }
    return status;
}

bool command_status(const Invocation *invocation, GError **error)
{
    Pb__Frame request = PB__FRAME__INIT;
    Pb__StatusRequest empty = PB__STATUS_REQUEST__INIT;

    request.body_case = PB__FRAME__BODY_STATUS_REQUEST;
    request.status_request = &empty;
    g_autoptr(Pb__Frame) answer =
        client_ask(invocation->config, &(Exchange){&request, PB__FRAME__BODY_STATUS, .timeout_ms = TIMEOUT_MS}, error);
    if (answer != NULL) {
        show(invocation, answer->status);
        return status_is_well(answer->status);
    }
    g_autoptr(Pb__Status) local = ask_local_captures(invocation->config);
    if (local->n_sources > 0) {
        show(invocation, local);
    }
    return error_is(*error, ERROR_RETRY) && error_hint(error, HINT_NO_HUB);
}
