#include "hub/state/standing.h"

enum {
    CATCHING_UP_MS = 100,
    MOST_PER_AGENT = 4 /* connections; all but one have ended, though the hub may not know yet */
};

bool hub_source_is_active(const HubSource *source)
{
    const bool is_single = !config_has_standby(source->hub->start_config);

    if (!source->has_capture) {
        return is_single || source->ingest->conn != NULL;
    }
    return source->capture.conn != NULL ? source->capture.choice.is_chosen : is_single;
}

bool hub_is_active(const HubState *hub)
{
    return !config_has_standby(hub->start_config) || hub_standing(hub).active_sources > 0;
}

bool hub_source_has_caught_up(const HubSource *source)
{
    const Position routed = route_thread_progress(source->routing.thread).routed;
    const Position *goal = &source->capture.catch_up_to;

    return !config_has_standby(source->hub->start_config) ||
           (goal->epoch != 0 && routed.epoch == goal->epoch && routed.sequence >= goal->sequence);
}

/* A spoke that came here before that point would have tables copied again. */
static bool spokes_have_passed_incomplete_part(const HubSource *source)
{
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        Trail *trail = routing_state_trail(&source->routing, source->hub->spokes[i]->config->name);
        if (trail != NULL && trail_consumer(trail) != CONSUMER_AWAY &&
            trail_progress(trail).acknowledged.sequence < source->routing.complete_after) {
            return false;
        }
    }
    return true;
}

Pb__Readiness hub_source_readiness(const HubSource *source)
{
    if (!source->has_capture) {
        return PB__READINESS__READY;
    }
    if (source->routing.failure != NULL) {
        return PB__READINESS__ROUTING_FAILED;
    }
    if (source->routing.cut == NULL || routing_state_lacks_rows(&source->routing)) {
        return PB__READINESS__LACKS_ROWS;
    }
    return hub_source_has_caught_up(source) &&
                   (hub_source_is_active(source) || spokes_have_passed_incomplete_part(source))
               ? PB__READINESS__READY
               : PB__READINESS__CATCHING_UP;
}

Pb__Standing hub_standing(const HubState *hub)
{
    Pb__Standing standing = PB__STANDING__INIT;

    standing.instance = hub->instance;
    for (size_t i = 0; i < hub->source_count; i++) {
        const HubSource *source = hub->sources[i];
        const bool is_active = hub_source_is_active(source);
        const bool is_streaming = is_active && (!source->has_capture || hub_capture_is_streaming(&source->capture));
        standing.active_sources += is_active;
        standing.streaming_sources += is_streaming;
        standing.pinned_sources += is_streaming && source->capture.choice.is_pinned;
        standing.term = MAX(standing.term, source->capture.chosen_term);
    }
    return standing;
}

static void add_source(Pb__Standing *standing, const HubSource *source)
{
    standing->term = source->capture.chosen_term;
    standing->readiness = hub_source_readiness(source);
    standing->routed_us = route_thread_progress(source->routing.thread).routed.time_us;
    standing->complete_after = source->routing.complete_after;
    standing->is_empty = source->routing.epoch == 0;
}

bool standing_add_agent(HubState *hub, Connection *conn, GError **error)
{
    const Identity *identity = connection_peer(conn);
    unsigned count = 0;
    GHashTableIter each;

    g_hash_table_iter_init(&each, hub->told_standings);
    for (Connection *other = NULL; g_hash_table_iter_next(&each, (void **)&other, NULL);) {
        count +=
            connection_peer(other)->role == identity->role && g_str_equal(connection_peer(other)->name, identity->name);
    }
    if (count >= MOST_PER_AGENT) {
        error_set(error, ERROR_PROBLEM, "%s %s has %u connections already", role_name(identity->role), identity->name,
                  count);
        return error_hint(error, "run one agent for each name");
    }
    g_hash_table_insert(hub->told_standings, conn, MESSAGE_NEW(standing));
    alarm_wake(hub->review);
    return true;
}

void standing_remove_agent(HubState *hub, Connection *conn)
{
    g_hash_table_remove(hub->told_standings, conn);
}

int64_t standing_review(HubState *hub)
{
    int64_t delay_ms = WAIT_FOREVER;
    Connection *conn = NULL;
    Pb__Standing *told = NULL;
    GHashTableIter each;

    if (g_hash_table_size(hub->told_standings) == 0) {
        return delay_ms;
    }
    const Pb__Standing common = hub_standing(hub);
    g_hash_table_iter_init(&each, hub->told_standings);
    while (g_hash_table_iter_next(&each, (void **)&conn, (void **)&told)) {
        const Identity *identity = connection_peer(conn);
        const HubSource *source = identity->role == ROLE_CAPTURE ? hub_state_source(hub, identity->name) : NULL;
        Pb__Standing standing = common;
        if (source != NULL) {
            add_source(&standing, source);
            /* Routing does not wake the loop for each block. */
            delay_ms = standing.readiness == PB__READINESS__CATCHING_UP ? CATCHING_UP_MS : delay_ms;
        }
        if (!message_equal(&standing, told)) {
            *told = standing;
            CONNECTION_SEND(conn, STANDING, standing, &standing);
        }
    }
    return delay_ms;
}
