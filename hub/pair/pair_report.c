#include "hub/pair/pair_report.h"

#include "hub/state/hub_duty.h"
#include "hub/state/standing.h"

static Pb__SpokeProgress *describe_spoke(const HubSource *source, const HubSpoke *spoke, Trail *trail)
{
    const Position acknowledged = trail_progress(trail).acknowledged;
    Pb__SpokeProgress *progress = MESSAGE_NEW(spoke_progress);

    progress->spoke = g_strdup(spoke->config->name);
    progress->acknowledged = message_from_position(&acknowledged);
    progress->is_connected = spoke->conn != NULL;
    progress->consumer = subscriber_consumer(hub_subscriber(source, spoke));
    return progress;
}

static Pb__SourceProgress *describe_source(const HubSource *source)
{
    Pb__SourceProgress *progress = MESSAGE_NEW(source_progress);

    progress->source = g_strdup(source->config->name);
    progress->is_active = hub_source_is_active(source);
    progress->unreadiness = g_strdup(hub_source_unreadiness(source));
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        const HubSpoke *spoke = source->hub->spokes[i];
        Trail *trail = routing_state_trail(&source->routing, spoke->config->name);
        if (trail != NULL) {
            MESSAGE_APPEND(progress, spokes, describe_spoke(source, spoke, trail));
        }
    }
    return progress;
}

Pb__HubReport *pair_report_make(const HubState *hub, uint64_t config_digest)
{
    Pb__HubReport *report = MESSAGE_NEW(hub_report);

    for (size_t i = 0; i < hub->source_count; i++) {
        if (hub->sources[i]->has_capture) {
            MESSAGE_APPEND(report, sources, describe_source(hub->sources[i]));
        }
    }
    report->is_active = hub_is_active(hub);
    report->agents = hub_count_agents(hub);
    report->config_digest = config_digest;
    return report;
}

/* A spoke whose target was restored goes back. Only the hub that it is connected to can know that. */
static void apply_spoke(const HubSource *source, const Pb__SpokeProgress *progress)
{
    const HubSpoke *spoke = hub_state_spoke(source->hub, progress->spoke);
    const Position theirs = position_from_message(progress->acknowledged);
    Trail *trail = routing_state_trail(&source->routing, progress->spoke);

    if (spoke == NULL || spoke->conn != NULL || trail == NULL) {
        return;
    }
    const uint64_t own = trail_progress(trail).acknowledged.sequence;
    if (theirs.epoch == source->routing.epoch &&
        (theirs.sequence > own || (theirs.sequence < own && progress->is_connected))) {
        trail_acknowledge(trail, &theirs);
    }
    trail_set_consumer(trail, progress->consumer <= CONSUMER_LOADING ? (Consumer)progress->consumer : CONSUMER_AWAY);
}

void pair_report_apply(const HubState *hub, const Pb__HubReport *report)
{
    for (size_t i = 0; i < report->n_sources; i++) {
        const HubSource *source = hub_state_source(hub, report->sources[i]->source);
        for (size_t k = 0; source != NULL && k < report->sources[i]->n_spokes; k++) {
            apply_spoke(source, report->sources[i]->spokes[k]);
        }
    }
}
