#include "hub/snapshot/snapshot_scheduler.h"

#include "base/clock.h"
#include "base/log.h"
#include "plan/row_digest.h"
#include "routing/snapshot/snapshot_jobs.h"

enum {
    GATHER_MS = 1000,
    FIRST_RETRY_MS = 200,
    LONGEST_RETRY_MS = 10000
};

bool loads_are_active(const HubSource *source)
{
    return source->loading.is_requested || source->loading.relay != NULL;
}

static void end_load(Loading *loading, bool is_complete)
{
    loading->is_requested = false;
    loading->failures = is_complete ? 0 : loading->failures + 1;
    loading->not_before_ms =
        is_complete ? 0 : clock_ms() + clock_backoff(loading->failures - 1, FIRST_RETRY_MS, LONGEST_RETRY_MS);
}

static void notice_end(HubSource *source)
{
    Loading *loading = &source->loading;

    if (loading->relay != NULL && snapshot_thread_has_ended(loading->relay)) {
        end_load(loading, snapshot_thread_is_complete(loading->relay));
        loading->expected_rows = snapshot_thread_expected_rows(loading->relay);
        g_clear_pointer(&loading->relay, snapshot_thread_free);
    }
    if (loading->is_requested && (source->report == NULL || source->turn != loading->asked_turn)) {
        end_load(loading, false);
    }
}

static bool wants_load(const HubSource *source, const Subscriber *feed)
{
    return feed->report_is_current && feed->report->n_needs_load > 0 &&
           feed_has_reached(source, feed, feed->snapshot_sequence);
}

static bool can_cut(const HubSource *source)
{
    return source->cut != NULL && source_is_streaming(source) && !loads_are_active(source);
}

static bool awaits_shift(const HubSource *source)
{
    return source->loading.is_requested && source->loading.purpose == PB__PURPOSE__RULE_CHANGE;
}

bool loads_are_settled(const HubSource *source)
{
    return source->spec_is_in_force && !awaits_shift(source);
}

void loads_withdraw(HubSource *source, uint64_t snapshot)
{
    Pb__CutRequest nothing = PB__CUT_REQUEST__INIT;

    if (source->loading.is_requested && source->loading.snapshot == snapshot && source->conn != NULL) {
        CONNECTION_SEND(source->conn, CUT, cut, &nothing);
        end_load(&source->loading, true);
    }
}

bool loads_can_ask(const HubSource *source)
{
    return can_cut(source) && source->spec_is_in_force;
}

void loads_ask(HubSource *source, Pb__CutRequest *request)
{
    request->snapshot = token_new();
    source->loading = (Loading){.snapshot = request->snapshot,
                                .purpose = request->purpose,
                                .is_requested = true,
                                .asked_turn = source->turn,
                                .failures = source->loading.failures};
    CONNECTION_SEND(source->conn, CUT, cut, request);
    alarm_wake(source->hub->review);
}

static void request_load(HubSource *source)
{
    const HubState *hub = source->hub;
    const unsigned failures = source->loading.failures;
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);

    for (size_t i = 0; i < hub->spoke_count; i++) {
        const Pb__Report *report = source->feeds[i].report;
        if (!wants_load(source, &source->feeds[i])) {
            continue;
        }
        Pb__Load *load = MESSAGE_NEW(load);
        load->spoke = g_strdup(hub->spokes[i].config->name);
        /* A table whose loads keep giving way must not hold the others up: try ever fewer, and each time others. */
        const size_t count = MAX(MIN(report->n_needs_load, TABLES_PER_SNAPSHOT) >> MIN(failures, 10), 1);
        for (size_t k = 0; k < count; k++) {
            MESSAGE_APPEND(load, tables, g_strdup(report->needs_load[(failures * count + k) % report->n_needs_load]));
        }
        MESSAGE_APPEND(request, loads, load);
    }
    loads_ask(source, request);
}

static bool lacks_seed(const HubSource *source)
{
    return source->unfilled != NULL && source->unfilled[0] != NULL;
}

static void request_seed(HubSource *source)
{
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);
    Pb__Load *load = MESSAGE_NEW(load);

    for (size_t i = 0; i < TABLES_PER_SNAPSHOT && source->unfilled[i] != NULL; i++) {
        MESSAGE_APPEND(load, tables, g_strdup(source->unfilled[i]));
    }
    MESSAGE_APPEND(request, loads, load);
    request->purpose = PB__PURPOSE__ROW_STORE_FILL;
    loads_ask(source, request);
}

static void review_offers(const HubSource *source, const Subscriber *feed)
{
    const Position position = position_from_message(feed->report->position);
    const SpoolReader taker = {position.epoch == source->epoch ? position.sequence : 0, feed->report_is_current,
                               feed_consumer(feed),
                               error_is(source->failure, ERROR_FULL) ? 0 : source->hub->config->trail.max_bytes};

    spools_review(feed->offers, &taker);
}

void loads_review(HubSource *source)
{
    Pb__CutRequest request = PB__CUT_REQUEST__INIT;

    notice_end(source);
    if (awaits_shift(source) && source->loading.is_outdated) {
        loads_withdraw(source, source->loading.snapshot);
    }
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        review_offers(source, &source->feeds[i]);
    }
    if (can_cut(source) && !source->spec_is_in_force && source->is_prepared) {
        request.purpose = PB__PURPOSE__RULE_CHANGE;
        request.spec = source->spec;
        loads_ask(source, &request);
    }
}

int64_t loads_gather(HubSource *source)
{
    Loading *loading = &source->loading;
    bool is_wanted = false;
    bool all_have_spoken = true;

    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        const Subscriber *feed = &source->feeds[i];
        is_wanted = is_wanted || wants_load(source, feed);
        all_have_spoken =
            all_have_spoken && feed->report_is_current &&
            (feed->report->state == PB__STATE__STOPPED || feed_has_reached(source, feed, source->cut_sequence));
    }
    /* A seed comes first, since spokes must be loaded after it. If it has failed, their load may tell why. */
    const bool seeds =
        lacks_seed(source) && !(is_wanted && loading->purpose == PB__PURPOSE__ROW_STORE_FILL && loading->failures > 0);
    if (!(is_wanted || seeds) || !loads_can_ask(source)) {
        loading->wanted_since_ms = 0;
        return WAIT_FOREVER;
    }
    /* Spokes that start together should share one scan of the source. */
    loading->wanted_since_ms = loading->wanted_since_ms != 0 ? loading->wanted_since_ms : clock_ms();
    const int64_t delay_ms =
        clock_until(MAX(loading->not_before_ms, all_have_spoken || seeds ? 0 : loading->wanted_since_ms + GATHER_MS));
    if (delay_ms > 0) {
        return delay_ms;
    }
    (seeds ? request_seed : request_load)(source);
    return WAIT_FOREVER;
}

static void offer_trails(const HubSource *source, size_t index)
{
    const Pb__Cut *cut = source->cut;
    const HubSpoke *spoke = hub_state_spoke(source->hub, cut->plan->spokes[index]->name);
    Trail *rows = snapshot_thread_trail(source->loading.relay, index, RELAY_ROWS);
    Trail *digests = snapshot_thread_trail(source->loading.relay, index, RELAY_DIGESTS);

    if (spoke == NULL || rows == NULL) {
        g_clear_pointer(&rows, trail_discard);
        return;
    }
    Subscriber *feed = &source->feeds[spoke->index];
    /* A load can be had again as cheaply; a difference cannot. */
    spools_add(feed->offers, cut->snapshot, source->cut_sequence, rows, cut->purpose == PB__PURPOSE__RULE_CHANGE);
    if (digests != NULL) {
        spools_add(feed->offers, digests_name(cut->snapshot), source->cut_sequence, digests, false);
    }
    feed->snapshot_name = cut->snapshot;
    feed->snapshot_sequence = source->cut_sequence;
}

void loads_take_cut(HubSource *source)
{
    const HubState *hub = source->hub;
    const Pb__Cut *cut = source->cut;
    Loading *loading = &source->loading;
    g_autoptr(GError) failure = NULL;

    if (!loading->is_requested || cut->snapshot != loading->snapshot || source->conn == NULL) {
        return;
    }
    const SnapshotThreadOptions options = {
        source->config->name, hub->snapshots_directory, &hub->first->trail, source->conn, hub->review, source->tally};
    g_autoptr(SnapshotJobs) errands = snapshot_jobs_new(cut);
    if (cut->purpose == PB__PURPOSE__ROW_STORE_FILL || !snapshot_jobs_exist(errands)) {
        end_load(loading, cut->purpose != PB__PURPOSE__ROW_STORE_FILL || !lacks_seed(source));
        return;
    }
    loading->is_requested = false;
    loading->relay = snapshot_thread_start(&options, cut, &failure);
    if (loading->relay == NULL) {
        log_error("hub", "cannot begin a load", failure);
        end_load(loading, false);
        return;
    }
    for (size_t i = 0; i < cut->plan->n_spokes; i++) {
        offer_trails(source, i);
    }
}

static void add_progress(const HubSource *source, Pb__LoadProgress *progress)
{
    const Loading *loading = &source->loading;
    bool is_under_way = loading->relay != NULL;
    uint64_t rows = 0;

    if (loading->purpose != PB__PURPOSE__LOAD) {
        const Pb__LoadProgress scan =
            is_under_way ? snapshot_thread_scan_progress(loading->relay) : (Pb__LoadProgress){0};
        progress->rows += scan.rows;
        progress->estimated_rows += scan.estimated_rows;
        return;
    }
    for (size_t i = 0; loading->snapshot != 0 && i < source->hub->spoke_count; i++) {
        const Subscriber *feed = &source->feeds[i];
        rows += feed->report->snapshot == loading->snapshot ? feed->report->loaded_rows : 0;
        is_under_way = is_under_way ||
                       (feed->snapshot_name == loading->snapshot && feed->report_is_current &&
                        feed->report->error[0] == '\0' && !feed_has_reached(source, feed, feed->snapshot_sequence));
    }
    if (is_under_way) {
        const uint64_t expected =
            loading->relay != NULL ? snapshot_thread_expected_rows(loading->relay) : loading->expected_rows;
        progress->rows += rows;
        progress->estimated_rows += MAX(expected, rows);
    }
}

Pb__LoadProgress loads_progress_of(const HubSource *source)
{
    Pb__LoadProgress progress = PB__LOAD_PROGRESS__INIT;

    add_progress(source, &progress);
    return progress;
}

Pb__LoadProgress loads_progress(const HubState *hub)
{
    Pb__LoadProgress progress = PB__LOAD_PROGRESS__INIT;

    for (size_t i = 0; i < hub->source_count; i++) {
        add_progress(&hub->sources[i], &progress);
    }
    return progress;
}
