#include "hub/scheduler.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/reload.h"
#include "hub/commands/resync.h"
#include "hub/commands/verify.h"
#include "hub/commands/wait.h"
#include "hub/snapshot/snapshot_scheduler.h"

static void take_event(HubSource *source, RouteEvent *event)
{
    switch (event->kind) {
    case ROUTE_EVENT_CUT:
        g_clear_pointer(&source->trails, g_hash_table_unref);
        source->trails = g_steal_pointer(&event->trails);
        source_set_cut(source, g_steal_pointer(&event->cut), event->sequence);
        loads_take_cut(source);
        break;
    case ROUTE_EVENT_UNFILLED:
        g_strfreev(source->unfilled);
        source->unfilled = g_steal_pointer(&event->labels);
        break;
    case ROUTE_EVENT_MARK:
        hub_waits_take_mark(source, event->token, event->sequence);
        break;
    case ROUTE_EVENT_FAILED:
        g_clear_pointer(&source->trails, g_hash_table_unref);
        G_GNUC_FALLTHROUGH;
    case ROUTE_EVENT_PAUSED:
        if (!error_equal(source->failure, event->failure)) {
            g_autofree char *what = g_strconcat(error_is(event->failure, ERROR_FULL) ? "pauses" : "stopped",
                                                " routing ", source->config->name, NULL);
            log_error("hub", what, event->failure);
        }
        source->failed_ms = source->failure != NULL ? source->failed_ms : clock_ms();
        source->failed_again = source->failure != NULL;
        g_clear_error(&source->failure);
        source->failure = g_steal_pointer(&event->failure);
        break;
    case ROUTE_EVENT_RECOVERED:
        log_info("hub", "goes on routing %s", source->config->name);
        g_clear_error(&source->failure);
        break;
    }
}

static void tell_consumers(const HubSource *source)
{
    for (size_t i = 0; source->trails != NULL && i < source->hub->spoke_count; i++) {
        Trail *trail = g_hash_table_lookup(source->trails, source->hub->spokes[i].config->name);
        if (trail != NULL) {
            trail_set_consumer(trail, feed_consumer(&source->feeds[i]));
        }
    }
}

/* Returns whether a spoke's waiting subscription may now find its trail, or learn that it never will. */
static bool review_source(HubSource *source)
{
    bool has_cut = false;

    for (RouteEvent *event = NULL;
         source->thread != NULL && (event = route_thread_next_event(source->thread)) != NULL;) {
        has_cut = has_cut || event->kind == ROUTE_EVENT_CUT;
        take_event(source, event);
        route_event_free(event);
    }
    tell_consumers(source);
    loads_review(source);
    resync_review(source);
    const uint64_t earlier_epoch = source->reviewed_epoch;
    source->reviewed_epoch = source->report != NULL ? position_from_message(source->report->position).epoch : 0;
    const uint64_t earlier_request = source->reviewed_request;
    source->reviewed_request = source->loading.is_requested ? source->loading.snapshot : 0;
    return has_cut || earlier_request != source->reviewed_request || earlier_epoch != source->reviewed_epoch;
}

void scheduler_run(void *context)
{
    HubState *hub = context;
    int64_t delay_ms = INT64_MAX;
    bool trails_changed = false;

    hub_state_note_times(hub);
    for (size_t i = 0; i < hub->source_count; i++) {
        trails_changed = review_source(&hub->sources[i]) || trails_changed;
    }
    reload_review(hub);
    hub_verifies_review(hub);
    for (size_t i = 0; i < hub->source_count; i++) {
        const int64_t next_ms = loads_gather(&hub->sources[i]);
        delay_ms = next_ms != WAIT_FOREVER ? MIN(delay_ms, next_ms) : delay_ms;
    }
    for (size_t i = 0; trails_changed && i < hub->spoke_count; i++) {
        if (hub->spokes[i].sender != NULL) {
            trail_sender_pump(hub->spokes[i].sender);
        }
    }
    hub_waits_review(hub);
    if (delay_ms != INT64_MAX) {
        alarm_set(hub->review, delay_ms);
    }
}
