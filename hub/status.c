#include "hub/status.h"

#include "base/clock.h"
#include "hub/loads.h"
#include "proto/runner.h"

static Pb__FeedStatus *status_new(const HubSource *source, const Pb__Report *report, const Position *position)
{
    Pb__FeedStatus *status = MESSAGE_NEW(feed_status);

    status->report = report != NULL ? message_copy(report) : MESSAGE_NEW(report);
    message_take_text(&status->report->source, g_strdup(source->config->name));
    message_free(status->report->position);
    status->report->position = MESSAGE_NEW(position);
    position_to_message(position, status->report->position);
    return status;
}

static void overrule(Pb__Report *report, Pb__State state, const char *error)
{
    report->state = state;
    message_take_text(&report->error, g_strdup(error));
}

static void show_absence(Pb__Report *report, const Mismatch *mismatch)
{
    const GError *cause = mismatch_since(mismatch, 0);

    overrule(report, cause != NULL ? PB__STATE__STOPPED : PB__STATE__OFFLINE, cause != NULL ? cause->message : NULL);
}

static Pb__FeedStatus *describe_source(const HubSource *source)
{
    const Position position = source->intake != NULL ? intake_position(source->intake) : (Position){0};
    Pb__FeedStatus *status = status_new(source, source->report, &position);

    /* Of a source that is not being read, we know only since when. */
    status->lag_us =
        source_is_streaming(source) ? source->report->lag_us : (clock_ms() - source->last_streamed_ms) * 1000;
    for (size_t i = 0; source->cut != NULL && i < source->cut->plan->n_tables; i++) {
        const Pb__Table *table = source->cut->plan->tables[i];
        Pb__UnroutedRows *unrouted = table->where[0] != '\0' && table->otherwise[0] == '\0'
                                         ? unrouted_describe(source->unrouted, table->label)
                                         : NULL;
        if (table->problem[0] != '\0') {
            MESSAGE_APPEND(status, problems, g_strdup(table->problem));
        }
        if (unrouted != NULL) {
            MESSAGE_APPEND(status, unrouted, unrouted);
        }
    }
    if (source->failure != NULL) {
        g_autofree char *cause = g_strconcat("on the hub: ", source->failure->message, NULL);
        overrule(status->report, state_after(source->failure), cause);
        status->lag_us = MAX(status->lag_us, (clock_ms() - source->failed_ms) * 1000);
    } else if (source->report == NULL) {
        show_absence(status->report, &source->mismatch);
    } else if (source_is_streaming(source) &&
               ((loads_are_active(source) && source->loading.purpose < PB__PURPOSE__VERIFY) ||
                (source->cut != NULL && !source->spec_is_in_force))) {
        overrule(status->report, PB__STATE__LOADING, NULL);
    }
    return status;
}

static Pb__FeedStatus *describe_feed(const HubSource *source, const HubSpoke *spoke, int64_t source_lag_us)
{
    const Feed *feed = &source->feeds[spoke->index];
    Trail *trail = source->trails != NULL ? g_hash_table_lookup(source->trails, spoke->config->name) : NULL;
    const TrailProgress progress = trail != NULL ? trail_progress(trail) : (TrailProgress){0};
    Pb__FeedStatus *status = status_new(source, feed->report, &progress.acknowledged);
    const int64_t own_lag_us = progress.pending_us != 0 ? g_get_real_time() - progress.pending_us : 0;

    status->lag_us = MAX(own_lag_us, source_lag_us);
    if (!feed->report_is_current) {
        show_absence(status->report, &spoke->mismatch);
    }
    return status;
}

Pb__Status *status_make(const Estate *estate, Warden *warden, const Pb__StatusRequest *request G_GNUC_UNUSED)
{
    Pb__Status *status = MESSAGE_NEW(status);

    for (size_t i = 0; i < estate->source_count; i++) {
        MESSAGE_APPEND(status, sources, describe_source(&estate->sources[i]));
    }
    for (size_t k = 0; k < estate->spoke_count; k++) {
        Pb__SpokeStatus *spoke = MESSAGE_NEW(spoke_status);
        spoke->name = g_strdup(estate->spokes[k].config->name);
        for (size_t i = 0; i < estate->source_count; i++) {
            MESSAGE_APPEND(spoke, feeds,
                           describe_feed(&estate->sources[i], &estate->spokes[k], status->sources[i]->lag_us));
        }
        MESSAGE_APPEND(status, spokes, spoke);
    }
    warden_list_expiries(warden, estate->config, status);
    return status;
}
