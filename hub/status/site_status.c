#include "hub/status/site_status.h"

#include "base/clock.h"
#include "hub/status/status.h"

#define ASK_OPERATOR \
    "the cause is not at this site" HINT_LEAD "ask the hub's operator, whose `trailhub status` shows it"

/* A source's errors may name other spokes and their vars, and its loads may be theirs. */
static Pb__AgentStatus *describe_source(const Pb__AgentStatus *whole)
{
    const Pb__State state = whole->report->state;
    Pb__AgentStatus *source = MESSAGE_NEW(agent_status);

    source->report = MESSAGE_NEW(report);
    source->report->source = g_strdup(whole->report->source);
    source->report->state = state == PB__STATE__LOADING ? PB__STATE__STREAMING : state;
    source->report->position = message_copy(whole->report->position);
    if (state >= PB__STATE__PAUSED) {
        source->report->error = g_strdup(ASK_OPERATOR);
    }
    if (whole->n_problems > 0) {
        MESSAGE_APPEND(source, problems, g_strdup(ASK_OPERATOR));
    }
    source->lag_us = whole->lag_us;
    source->stage = MESSAGE_NEW(stage);
    source->stage->hop_us = whole->lag_us;
    source->stage->checkpoint_age_us = AGE_UNKNOWN;
    return source;
}

Pb__Status *site_status_make(const HubState *hub, const Identity *site, GError **error)
{
    g_autofree char *name = g_strdup(site->name);
    g_autofree char *words = identity_words(site);
    Pb__StatusRequest request = PB__STATUS_REQUEST__INIT;

    if (hub_state_spoke(hub, name) == NULL) {
        error_set(error, ERROR_PROBLEM, "the hub's configuration has no %s", words);
        return NULL;
    }
    request.spokes = &name;
    request.n_spokes = 1;
    g_autoptr(Pb__Status) whole = status_make(hub, &request);
    Pb__Status *status = MESSAGE_NEW(status);

    status->lag_warning_ms = whole->lag_warning_ms;
    status->lag_alarm_ms = whole->lag_alarm_ms;
    for (size_t i = 0; i < whole->n_sources; i++) {
        MESSAGE_APPEND(status, sources, describe_source(whole->sources[i]));
    }
    for (size_t i = 0; i < whole->n_spokes; i++) {
        MESSAGE_APPEND(status, spokes, (Pb__SpokeStatus *)message_copy(whole->spokes[i]));
    }
    for (size_t i = 0; i < whole->n_expiries; i++) {
        if (strcmp(whole->expiries[i]->node, words) == 0) {
            MESSAGE_APPEND(status, expiries, (Pb__Expiry *)message_copy(whole->expiries[i]));
        }
    }
    return status;
}
