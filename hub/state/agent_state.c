#include "hub/state/agent_state.h"

#include "base/clock.h"

/* Long enough for several tries. An agent that is silent for longer has been stopped, perhaps to be upgraded. */
enum {
    MISMATCH_MS = 10000
};

enum {
    LOAD_GAP_MS = 10000,  /* long enough for several tries to reconnect */
    LOAD_RETRY_MS = 1000, /* a try that fails again at once must not hide that the spoke is stopped */
    FEW_FAILURES = 3
};

void version_mismatch_set(VersionMismatch *mismatch, const GError *cause)
{
    g_clear_error(&mismatch->cause);
    *mismatch = (VersionMismatch){cause != NULL ? g_error_copy(cause) : NULL, clock_ms()};
}

const GError *version_mismatch_since(const VersionMismatch *mismatch, int64_t since_ms)
{
    return mismatch->refused_ms >= MAX(since_ms, clock_ms() - MISMATCH_MS) ? mismatch->cause : NULL;
}

void hub_capture_set_connection(HubCapture *capture, Connection *conn)
{
    capture->conn = conn;
    capture->choice = (Pb__Choice)PB__CHOICE__INIT;
    capture->choice.is_chosen = conn != NULL && !connection_has_standby(conn);
    hub_capture_take_report(capture, NULL);
    version_mismatch_set(&capture->mismatch, NULL);
}

void hub_capture_take_report(HubCapture *capture, Pb__Report *report)
{
    if (report == NULL || capture->report == NULL || capture->report->attempt != report->attempt) {
        capture->session++;
    }
    if (hub_capture_is_streaming(capture)) {
        capture->last_streamed_ms = clock_ms();
    }
    message_free(capture->report);
    capture->report = report;
    const Position position = hub_capture_position(capture);
    if (position.epoch != capture->catch_up_to.epoch || position.sequence < capture->catch_up_to.sequence) {
        capture->catch_up_to = position;
    }
    if (report != NULL) {
        lag_timing_update(&capture->timing, report, g_get_real_time());
    }
}

void hub_capture_take_choice(HubCapture *capture, const Pb__Choice *choice)
{
    capture->session += choice->term != capture->choice.term;
    if (choice->is_chosen && choice->term != capture->choice.term) {
        capture->chosen_term = choice->term;
        capture->catch_up_to = hub_capture_position(capture);
    }
    capture->choice = *choice;
}

bool hub_capture_is_streaming(const HubCapture *capture)
{
    return capture->report != NULL && capture->report->state == PB__STATE__STREAMING;
}

Position hub_capture_position(const HubCapture *capture)
{
    return position_from_message(capture->report != NULL ? capture->report->position : NULL);
}

HubIngest *hub_ingest_new(int64_t left_ms)
{
    HubIngest *ingest = g_new(HubIngest, 1);

    *ingest = (HubIngest){.report = MESSAGE_NEW(report), .left_ms = left_ms};
    ingest->report->feed = MESSAGE_NEW(feed_progress);
    return ingest;
}

void hub_ingest_free(HubIngest *ingest)
{
    if (ingest != NULL) {
        message_free(ingest->report);
        g_clear_error(&ingest->mismatch.cause);
        g_free(ingest);
    }
}

void hub_ingest_set_connection(HubIngest *ingest, Connection *conn)
{
    ingest->conn = conn;
    ingest->report_is_current = false;
    ingest->session++;
    ingest->left_ms = clock_ms();
    feed_timing_update(&ingest->timing, NULL, g_get_real_time());
    version_mismatch_set(&ingest->mismatch, NULL);
}

void hub_ingest_take_report(HubIngest *ingest, Pb__Report *report)
{
    if (report->feed == NULL) {
        report->feed = MESSAGE_NEW(feed_progress);
    }
    message_free(ingest->report);
    ingest->report = report;
    ingest->report_is_current = true;
    feed_timing_update(&ingest->timing, report, g_get_real_time());
}

bool report_keeps_failing(const Pb__Report *report)
{
    return report->state == PB__STATE__STOPPED || (report->retry != NULL && report->retry->failures >= FEW_FAILURES);
}

static void set_at_work(SubscriberLoad *load, bool is_at_work)
{
    load->left_ms = load->is_at_work ? clock_ms() : load->left_ms;
    load->is_at_work = is_at_work;
}

static void follow_load(SubscriberLoad *load, const Pb__Report *report)
{
    const bool is_between_tries = report->retry != NULL && report->retry->in_us > 0;
    const bool has_ended = (report->n_needs_load == 0 && report->has_target_state) || report->paused_by_operator ||
                           report->state == PB__STATE__PAUSED || (is_between_tries && report_keeps_failing(report));
    /* Each try begins without a position. */
    const bool has_target = report->is_loading || position_from_message(report->position).epoch != 0;

    set_at_work(load, !has_ended && !is_between_tries && has_target && report->n_needs_load > 0);
    if (has_ended) {
        load->began_ms = 0;
        load->rows = 0;
    } else if (load->is_at_work) {
        load->began_ms = load->began_ms != 0 ? load->began_ms : clock_ms();
        load->rows = report->is_loading ? report->loaded_rows : 0;
        g_free(load->table);
        load->table = g_strdup(report->loading_table[0] != '\0' ? report->loading_table : report->needs_load[0]);
    }
}

bool subscriber_is_loading(const Subscriber *subscriber)
{
    const SubscriberLoad *load = &subscriber->load;

    return load->began_ms != 0 && (load->is_at_work || clock_ms() - load->left_ms < LOAD_GAP_MS) &&
           (subscriber->report->state != PB__STATE__STOPPED ||
            (load->is_at_work ? clock_ms() : load->left_ms) - load->began_ms >= LOAD_RETRY_MS);
}

void subscriber_take_report(Subscriber *subscriber, Pb__Report *report)
{
    message_free(subscriber->report);
    subscriber->report = report;
    subscriber->report_is_current = true;
    follow_load(&subscriber->load, report);
    if (report->n_needs_load > 0 && subscriber->needs_load_since_ms == 0) {
        subscriber->needs_load_since_ms = clock_ms();
    } else if (report->n_needs_load == 0 && report->has_target_state) {
        subscriber->needs_load_since_ms = 0;
    }
}

bool subscriber_has_reached(const Subscriber *subscriber, const RoutingState *routing, uint64_t sequence)
{
    const Position position = position_from_message(subscriber->report->position);

    return position.epoch == routing->epoch && position.epoch != 0 && position.sequence >= sequence;
}

Consumer subscriber_consumer(const Subscriber *subscriber)
{
    const Pb__Report *report = subscriber->report;

    if (!subscriber->report_is_current || (report->state >= PB__STATE__PAUSED && !report->is_loading)) {
        return CONSUMER_AWAY;
    }
    return report->n_needs_load > 0 || report->is_loading ? CONSUMER_LOADING : CONSUMER_PRESENT;
}

void subscriber_set_ahead(Subscriber *subscriber, const RoutingState *routing, bool is_ahead)
{
    subscriber->ahead_in_epoch = is_ahead ? routing->epoch : 0;
}

bool subscriber_mark_failed_table(Subscriber *subscriber)
{
    const uint64_t before = subscriber->failed_table_version;

    subscriber->failed_table_version = subscriber->report->failed_table->version;
    return subscriber->failed_table_version != before;
}

static void subscriber_free(void *data)
{
    Subscriber *subscriber = data;

    message_free(subscriber->report);
    g_free(subscriber->load.table);
    g_free(subscriber);
}

HubSpoke *hub_spoke_new(int64_t left_ms)
{
    HubSpoke *spoke = g_new(HubSpoke, 1);

    *spoke = (HubSpoke){.left_ms = left_ms,
                        .subscribers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, subscriber_free)};
    return spoke;
}

void hub_spoke_free(HubSpoke *spoke)
{
    g_clear_error(&spoke->mismatch.cause);
    g_hash_table_unref(spoke->subscribers);
    g_free(spoke);
}

void hub_spoke_add_source(HubSpoke *spoke, const char *source)
{
    if (!g_hash_table_contains(spoke->subscribers, source)) {
        Subscriber *subscriber = g_new0(Subscriber, 1);
        subscriber->report = MESSAGE_NEW(report);
        g_hash_table_insert(spoke->subscribers, g_strdup(source), subscriber);
    }
}

void hub_spoke_remove_source(HubSpoke *spoke, const char *source)
{
    g_hash_table_remove(spoke->subscribers, source);
}

void hub_spoke_set_connection(HubSpoke *spoke, Connection *conn, TrailSender *sender)
{
    GHashTableIter each;

    spoke->conn = conn;
    spoke->sender = sender;
    spoke->left_ms = conn != NULL ? 0 : clock_ms();
    version_mismatch_set(&spoke->mismatch, NULL);
    g_hash_table_iter_init(&each, spoke->subscribers);
    for (Subscriber *subscriber = NULL; g_hash_table_iter_next(&each, NULL, (void **)&subscriber);) {
        subscriber->report_is_current = false;
        subscriber->failed_table_version = 0;
        set_at_work(&subscriber->load, false);
    }
}
