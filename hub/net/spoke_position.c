#include "hub/net/spoke_position.h"

#include "base/clock.h"
#include "hub/state/standing.h"
#include "trail/seed_file.h"

enum {
    RECHECK_MS = 100
};

/* A standby cannot load a table. So it sends no gap, and no part of a trail that it routed with an incomplete row
 * store. The active hub may well have that part whole. */
static bool standby_can_serve(const RoutingState *routing, Trail *trail, Position after)
{
    return after.epoch == routing->epoch && after.sequence >= routing->complete_after &&
           !routing_state_lacks_rows(routing) && trail_holds_all_after(trail, after.sequence);
}

/* A spoke that comes from the other hub may be ahead of capture's last report too. A newer one will arrive, or
 * capture's connection will time out. */
static bool awaits_newer_report(const HubSource *source, int64_t joined_ms)
{
    const int64_t delay_ms = clock_until(joined_ms + 2 * (int64_t)STANDBY_SILENCE_MS);

    if (!config_has_standby(source->hub->start_config) || delay_ms == 0) {
        return false;
    }
    alarm_set(source->hub->resubscribe, MIN(delay_ms, RECHECK_MS));
    return true;
}

/* A trail begins with a cut even if the changes after it are purged. The spoke would notice only after the load. */
static bool has_purged_seed(const HubSource *source, const HubSpoke *spoke, Trail *trail)
{
    const Position cut = position_from_message(hub_subscriber(source, spoke)->report->next_seed_cut);

    return cut.epoch == source->routing.epoch && hub_source_is_active(source) &&
           !trail_holds_all_after(trail, cut.sequence - 1);
}

bool spoke_position_find_trail(const HubSource *source, const HubSpoke *spoke, const Pb__Subscribe *wanted,
                               int64_t joined_ms, Trail **trail, GError **error)
{
    const RoutingState *routing = &source->routing;
    Trail *found = routing_state_trail(routing, spoke->config->name);
    const Position after = position_from_message(wanted->after);
    const Position captured = hub_capture_position(&source->capture);
    /* After a crash of the hub, a spoke can be ahead of the hub. It can never be ahead of capture. */
    const bool is_past_hub = found != NULL && after.epoch == routing->epoch &&
                             after.sequence > route_thread_progress(routing->thread).highest_sequence;
    const bool is_past_capture = is_past_hub && after.sequence > captured.sequence;
    const bool can_tell = !is_past_hub || (captured.epoch == routing->epoch &&
                                           !(is_past_capture && awaits_newer_report(source, joined_ms)));
    const bool is_ahead = is_past_capture && can_tell;

    subscriber_set_ahead(hub_subscriber(source, spoke), routing, is_ahead);
    if (is_ahead) {
        error_set(
            error, ERROR_PROBLEM,
            "the target has changes that source %s no longer has: the source was restored together with its trails",
            source->config->name);
        return error_hint(error, RESET_HINT, source->config->name);
    }
    if (found != NULL && has_purged_seed(source, spoke, found)) {
        return seed_error_too_old(error, spoke->config->name, source->config->name);
    }
    const bool serves =
        found != NULL && can_tell &&
        (hub_source_is_active(source) || wanted->is_from_end || standby_can_serve(routing, found, after));
    *trail = serves ? trail_ref(found) : NULL;
    return true;
}
