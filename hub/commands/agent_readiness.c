#include "hub/commands/agent_readiness.h"

#include "hub/state/blocked_tables.h"

SpokeReadiness spoke_readiness(const HubSource *source, const HubSpoke *spoke, uint64_t sequence)
{
    const Subscriber *subscriber = hub_subscriber(source, spoke);
    const Pb__Report *report = subscriber->report;
    SpokeReadiness readiness = {
        .is_offline = !subscriber->report_is_current || report->state == PB__STATE__OFFLINE,
        .is_stopped = subscriber->report_is_current && report->state == PB__STATE__STOPPED,
        .has_reached = subscriber_has_reached(subscriber, &source->routing, sequence),
        .needs_load = report->n_needs_load > 0,
        .activity = "is catching up",
        .cause = "",
    };

    if (readiness.is_offline) {
        readiness.activity = "is offline";
        readiness.cause = subscriber->report_is_current ? report->error : "";
    } else if (readiness.needs_load) {
        readiness.cause = source->capture.report != NULL ? source->capture.report->waiting_for : "";
        readiness.activity = readiness.cause[0] != '\0' ? "needs a load, which waits for" : "is loading";
        const char *busy = blocked_tables_cause(source, report->needs_load, report->n_needs_load);
        if (readiness.cause[0] == '\0' && busy != NULL && !report->is_loading) {
            readiness.activity = "needs to copy a busy table";
            readiness.cause = busy;
        }
    }
    return readiness;
}

GHashTable *agent_retries_new(void)
{
    return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)connection_unref, g_free);
}

void agent_retries_ask(GHashTable *retries, HubState *hub, Connection *agent)
{
    Pb__Token retry = PB__TOKEN__INIT;

    if (!g_hash_table_contains(retries, agent)) {
        retry.token = ++hub->last_token;
        CONNECTION_SEND(agent, RETRY, retry, &retry);
        g_hash_table_insert(retries, connection_ref(agent), g_memdup2(&retry.token, sizeof retry.token));
    }
}

bool agent_retries_failed(GHashTable *retries, const Connection *agent, const Pb__Report *report)
{
    const uint64_t *token = g_hash_table_lookup(retries, agent);

    return token != NULL && report->state == PB__STATE__STOPPED && report->failed_try >= *token;
}
