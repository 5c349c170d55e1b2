#include "hub/review.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/audit.h"
#include "hub/loads.h"
#include "hub/reload.h"
#include "hub/resync.h"
#include "hub/waiter.h"

static void take_event(HubSource *source, IntakeEvent *event)
{
    switch (event->kind) {
    case INTAKE_CUT:
        g_clear_pointer(&source->trails, g_hash_table_unref);
        source->trails = g_steal_pointer(&event->trails);
        source_set_cut(source, g_steal_pointer(&event->cut), event->sequence);
        loads_take_cut(source);
        break;
    case INTAKE_UNSEEDED:
        g_strfreev(source->unseeded);
        source->unseeded = g_steal_pointer(&event->labels);
        break;
    case INTAKE_MARK:
        waiters_take_mark(source, event->token, event->sequence);
        break;
    case INTAKE_FAILED:
        g_clear_pointer(&source->trails, g_hash_table_unref);
        G_GNUC_FALLTHROUGH;
    case INTAKE_PAUSED:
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
    case INTAKE_RECOVERED:
        log_info("hub", "goes on routing %s", source->config->name);
        g_clear_error(&source->failure);
        break;
    }
}

static void tell_consumers(const HubSource *source)
{
    for (size_t i = 0; source->trails != NULL && i < source->estate->spoke_count; i++) {
        Trail *trail = g_hash_table_lookup(source->trails, source->estate->spokes[i].config->name);
        if (trail != NULL) {
            trail_set_consumer(trail, feed_consumer(&source->feeds[i]));
        }
    }
}

/* Returns whether a spoke's waiting subscription may now find its trail, or learn that it never will. */
static bool review_source(HubSource *source)
{
    bool has_cut = false;

    for (IntakeEvent *event = NULL; source->intake != NULL && (event = intake_next_event(source->intake)) != NULL;) {
        has_cut = has_cut || event->kind == INTAKE_CUT;
        take_event(source, event);
        intake_event_free(event);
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

void review_estate(void *context)
{
    Estate *estate = context;
    int64_t delay_ms = INT64_MAX;
    bool trails_changed = false;

    estate_note_times(estate);
    for (size_t i = 0; i < estate->source_count; i++) {
        trails_changed = review_source(&estate->sources[i]) || trails_changed;
    }
    reload_review(estate);
    audits_review(estate);
    for (size_t i = 0; i < estate->source_count; i++) {
        const int64_t next_ms = loads_gather(&estate->sources[i]);
        delay_ms = next_ms != WAIT_FOREVER ? MIN(delay_ms, next_ms) : delay_ms;
    }
    for (size_t i = 0; trails_changed && i < estate->spoke_count; i++) {
        if (estate->spokes[i].sender != NULL) {
            trail_sender_pump(estate->spokes[i].sender);
        }
    }
    waiters_review(estate);
    if (delay_ms != INT64_MAX) {
        alarm_set(estate->review, delay_ms);
    }
}
