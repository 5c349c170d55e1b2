#include "net/hub_choice.h"

/* All agents rank the hubs in the same way, so they gather on one. A source that can use only one hub draws the others
 * there, but only while it is streaming: it may be left over in an old configuration. */
static bool outranks(const Pb__Standing *one, const Pb__Standing *other)
{
    if (one->pinned_sources != other->pinned_sources) {
        return one->pinned_sources > other->pinned_sources;
    }
    if (one->streaming_sources != other->streaming_sources) {
        return one->streaming_sources > other->streaming_sources;
    }
    if (one->active_sources != other->active_sources) {
        return one->active_sources > other->active_sources;
    }
    return one->active_sources > 0 && one->instance > other->instance;
}

static bool is_better_for_follower(const Pb__Standing *one, const Pb__Standing *other)
{
    return outranks(one, other) || (!outranks(other, one) && one->term > other->term);
}

/* A hub that was active before has the spokes, and the snapshots that they have not applied yet. If both hubs have
 * restarted, the one that was away for longer may have a gap ahead. */
static bool is_better_for_capture(const Pb__Standing *one, const Pb__Standing *other)
{
    const Pb__Readiness readiness = MIN(one->readiness, PB__READINESS__CATCHING_UP);
    const Pb__Readiness other_readiness = MIN(other->readiness, PB__READINESS__CATCHING_UP);

    if (readiness != other_readiness) {
        return readiness > other_readiness;
    }
    return is_better_for_follower(one, other) ||
           (!is_better_for_follower(other, one) && one->routed_us > other->routed_us);
}

/* Of two equal hubs, the one that is listed first. */
static int find_best(const HubView *views, bool (*is_better)(const Pb__Standing *, const Pb__Standing *))
{
    if (views[1].is_heard && (!views[0].is_heard || is_better(&views[1].standing, &views[0].standing))) {
        return 1;
    }
    return views[0].is_heard ? 0 : NO_HUB;
}

/* It has never routed anything of this source, so it will not get better by waiting. */
static bool is_empty(const HubView *view)
{
    return view->is_heard && view->standing.is_empty;
}

HubPreference hub_choice_for_capture(const HubView views[HUBS_MAX], int present)
{
    if (present != NO_HUB) {
        const Pb__Standing *own = &views[present].standing;
        const HubView *other = &views[hub_other(present)];
        const bool moves = hub_view_is_ready(other) &&
                           (own->readiness == PB__READINESS__ROUTING_FAILED || outranks(&other->standing, own));
        return (HubPreference){moves ? hub_other(present) : present, false};
    }
    const int best = find_best(views, is_better_for_capture);
    if (best == NO_HUB) {
        return (HubPreference){NO_HUB, false};
    }
    /* The other hub gets time to come back if this one would have tables copied again, or if only its connection was
     * cut. A load that is under way goes on only with the same hub. */
    const HubView *other = &views[hub_other(best)];
    const bool is_clear = hub_view_has_rows(&views[best])
                              ? other->is_down || is_empty(other) || hub_view_has_rows(other)
                              : is_empty(&views[best]) && is_empty(other);
    return (HubPreference){best, is_clear};
}

HubPreference hub_choice_for_follower(const HubView views[HUBS_MAX], int present)
{
    if (present != NO_HUB) {
        const Pb__Standing *own = &views[present].standing;
        const HubView *other = &views[hub_other(present)];
        const bool moves = other->is_heard && outranks(&other->standing, own);
        return (HubPreference){moves ? hub_other(present) : present, own->active_sources == 0};
    }
    const int best = find_best(views, is_better_for_follower);
    if (best != NO_HUB && views[best].standing.active_sources > 0) {
        return (HubPreference){best, true};
    }
    /* Only the active hub has the snapshot of a load, so a short loss of its link must not lead to the standby. Nor may
     * a second agent of the same name get in there. */
    return (HubPreference){best != NO_HUB && views[hub_other(best)].has_refused ? NO_HUB : best, false};
}
