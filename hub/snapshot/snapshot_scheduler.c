#include "hub/snapshot/snapshot_scheduler.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/snapshot/snapshot_spools.h"
#include "hub/snapshot/snapshot_thread.h"
#include "hub/state/blocked_tables.h"
#include "hub/state/standing.h"
#include "routing/snapshot/snapshot_jobs.h"

enum {
    ABSENCE_REVIEW_MS = 1000
};

typedef struct HubSnapshots {
    SnapshotState state;
    uint64_t capture_session; /* at the request, or at the last review */
    uint64_t capture_attempt; /* at the request */
    uint64_t cancelled;       /* the last that capture was told to drop, in this session */
    uint64_t rules_version;   /* at the request */
    SnapshotThread *thread;   /* in the phase ROUTING */
    uint64_t sent_rows;       /* to all spokes together, after that phase */
    GHashTable *spools;       /* from a spoke's name to its SpokeSpools */
} HubSnapshots;

void snapshots_open(HubSource *source)
{
    source->snapshots = g_new0(HubSnapshots, 1);
    source->snapshots->spools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)spools_free);
}

void snapshots_close(HubSource *source)
{
    if (source->snapshots->thread != NULL) {
        snapshot_thread_abandon(source->snapshots->thread, source->hub->tasks);
    }
    g_hash_table_unref(source->snapshots->spools);
    g_clear_pointer(&source->snapshots, g_free);
}

const SnapshotState *snapshots_state(const HubSource *source)
{
    return &source->snapshots->state;
}

static void advance(HubSource *source, SnapshotEvent event)
{
    /* A spoke may already be waiting for a spool of the requested snapshot. */
    if (snapshots_state(source)->phase == SNAPSHOT_REQUESTED) {
        alarm_wake(source->hub->resubscribe);
    }
    snapshot_state_advance(&source->snapshots->state, event, clock_ms());
}

/* NULL if no snapshot of this epoch has had rows for the spoke. */
static SpokeSpools *spools_of(const HubSource *source, const char *spoke)
{
    return g_hash_table_lookup(source->snapshots->spools, spoke);
}

bool snapshots_capture_is_ready(const HubSource *source)
{
    return source->routing.cut != NULL && hub_capture_is_streaming(&source->capture) && hub_source_is_active(source) &&
           hub_source_has_caught_up(source);
}

static GPtrArray *tables_to_fill(const HubSource *source, BlockedFilter filter)
{
    char **unfilled = source->routing.unfilled;

    return blocked_tables_omit(source, filter, unfilled, unfilled != NULL ? g_strv_length(unfilled) : 0);
}

static bool row_store_lacks_tables(const HubSource *source, BlockedFilter filter)
{
    g_autoptr(GPtrArray) tables = tables_to_fill(source, filter);

    return tables->len > 0;
}

/* The standby shares the active hub's fills. It asks for one of its own only if it still lacks rows after those. */
static bool standby_needs_fill(const HubSource *source)
{
    const Pb__Choice *choice = &source->capture.choice;

    return source->routing.cut != NULL && hub_capture_is_streaming(&source->capture) && choice->other_has_rows &&
           source->routing.cut_sequence >= choice->other_complete_after &&
           row_store_lacks_tables(source, BLOCKED_NOT_DUE);
}

bool snapshots_can_request(const HubSource *source)
{
    return snapshots_capture_is_ready(source) && source->rules.in_force &&
           !snapshot_state_is_active(snapshots_state(source));
}

uint64_t snapshots_request(HubSource *source, Pb__CutRequest *request)
{
    HubSnapshots *snapshots = source->snapshots;

    request->snapshot = token_new();
    snapshot_state_request(&snapshots->state, request->snapshot, request->purpose);
    snapshots->capture_session = source->capture.session;
    snapshots->capture_attempt = source->capture.report->attempt;
    snapshots->rules_version = source->rules.version;
    CONNECTION_SEND(source->capture.conn, CUT, cut, request);
    alarm_wake(source->hub->review);
    return request->snapshot;
}

static void cancel_at_capture(const HubSource *source, uint64_t id)
{
    if (source->capture.conn != NULL) {
        CONNECTION_SEND(source->capture.conn, CUT, cut, &(Pb__CutRequest)PB__CUT_REQUEST__INIT);
        source->snapshots->cancelled = id;
    }
}

void snapshots_withdraw(HubSource *source, uint64_t id)
{
    if (snapshot_state_is_requested(snapshots_state(source), id)) {
        cancel_at_capture(source, id);
        advance(source, SNAPSHOT_ON_WITHDRAW);
    }
}

/* `index` is the spoke's in the cut's plan. */
static void add_spools(const HubSource *source, size_t index)
{
    const char *name = source->routing.cut->plan->spokes[index]->name;
    Trail *rows = snapshot_thread_spool(source->snapshots->thread, index);
    KeptRows *kept = snapshot_thread_kept_rows(source->snapshots->thread, index);
    const HubState *hub = source->hub;

    if (rows == NULL || hub_state_spoke(source->hub, name) == NULL) {
        g_clear_pointer(&rows, trail_discard);
        return;
    }
    if (spools_of(source, name) == NULL) {
        g_hash_table_insert(source->snapshots->spools, g_strdup(name), spools_new(source->hub->tasks));
    }
    spools_of(source, name)->index = index;
    spools_of(source, name)->rows = 0;
    spools_add(spools_of(source, name), source->routing.cut, source->routing.cut_sequence, rows,
               kept != NULL ? row_server_new(kept, hub->snapshots_directory, &hub->start_config->trail, hub->tasks)
                            : NULL);
}

static uint64_t expected_rows(const HubSnapshots *snapshots, const SpokeSpools *spools)
{
    return snapshots->thread != NULL && spools->snapshot == snapshots->state.id
               ? snapshot_thread_expected_rows(snapshots->thread, spools->index)
               : spools->rows;
}

static void keep_row_count(void *name G_GNUC_UNUSED, void *spools, void *snapshots)
{
    ((SpokeSpools *)spools)->rows = expected_rows(snapshots, spools);
}

static SnapshotEvent start_routing(const HubSource *source, const Pb__Cut *cut)
{
    const HubState *hub = source->hub;
    const SnapshotThreadOptions options = {
        source->config->name, hub->snapshots_directory, &hub->start_config->trail, source->capture.conn, hub->review,
        source->counts};
    g_autoptr(SnapshotJobs) jobs = snapshot_jobs_new(cut);
    g_autoptr(GError) failure = NULL;

    if (cut->purpose == PB__PURPOSE__ROW_STORE_FILL) {
        return row_store_lacks_tables(source, BLOCKED_ALL) ? SNAPSHOT_ON_FAIL : SNAPSHOT_ON_NOTHING_TO_ROUTE;
    }
    if (!jobs->exist) {
        return SNAPSHOT_ON_NOTHING_TO_ROUTE;
    }
    source->snapshots->thread = snapshot_thread_start(&options, cut, &failure);
    if (source->snapshots->thread == NULL) {
        log_error("hub", "cannot begin a load", failure);
        return SNAPSHOT_ON_FAIL;
    }
    for (size_t i = 0; i < cut->plan->n_spokes; i++) {
        add_spools(source, i);
    }
    return SNAPSHOT_ON_START;
}

void snapshots_take_cut(HubSource *source)
{
    const Pb__Cut *cut = source->routing.cut;

    if (snapshot_state_is_requested(snapshots_state(source), cut->snapshot)) {
        advance(source, SNAPSHOT_ON_CUT);
        advance(source, start_routing(source, cut));
    }
}

/* Returns whether a spoke still has to apply the present snapshot. */
static bool review_spools(const HubSource *source)
{
    const uint64_t most_kept_bytes =
        error_is(source->routing.failure, ERROR_FULL) ? 0 : source->hub->config->trail.max_bytes;
    bool is_pending = false;
    const char *name = NULL;
    SpokeSpools *spools = NULL;
    GHashTableIter each;

    g_hash_table_iter_init(&each, source->snapshots->spools);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&spools)) {
        const HubSpoke *spoke = hub_state_spoke(source->hub, name);
        if (spoke == NULL) {
            g_hash_table_iter_remove(&each);
            continue;
        }
        const Subscriber *subscriber = hub_subscriber(source, spoke);
        const Position position = position_from_message(subscriber->report->position);
        spools_review(spools,
                      &(SpoolReader){position.epoch == source->routing.epoch ? position.sequence : 0,
                                     subscriber->report_is_current, subscriber_consumer(subscriber), most_kept_bytes});
        is_pending |= spools->is_pending && spools->snapshot == snapshots_state(source)->id;
    }
    return is_pending;
}

static bool rule_change_is_requested(const SnapshotState *state)
{
    return state->phase == SNAPSHOT_REQUESTED && state->purpose == PB__PURPOSE__RULE_CHANGE;
}

/* A request and its snapshot outlive a connection. Capture's report says which one it keeps. */
static void review_capture(HubSource *source)
{
    HubSnapshots *snapshots = source->snapshots;
    const HubCapture *capture = &source->capture;
    const Pb__Report *report = capture->report;
    const bool is_active = hub_source_is_active(source);

    if (report == NULL || (!is_active && capture->choice.term == 0)) {
        return;
    }
    if (snapshots->capture_session != capture->session) {
        snapshots->capture_session = capture->session;
        snapshots->cancelled = 0;
        const bool is_kept =
            is_active && report->snapshot == snapshots->state.id && report->attempt == snapshots->capture_attempt;
        if (snapshots->state.phase == SNAPSHOT_REQUESTED && !is_kept) {
            advance(source, SNAPSHOT_ON_FAIL);
        }
    }
    if (is_active && report->snapshot != 0 && report->snapshot != snapshots->cancelled &&
        !snapshot_state_is_active(&snapshots->state)) {
        cancel_at_capture(source, report->snapshot);
    }
}

void snapshots_review(HubSource *source)
{
    HubSnapshots *snapshots = source->snapshots;
    const SnapshotState *state = &snapshots->state;

    if (snapshots->thread != NULL) {
        snapshot_thread_set_capture(snapshots->thread, source->capture.conn);
    }
    if (state->phase == SNAPSHOT_ROUTING && snapshot_thread_progress(snapshots->thread).has_ended) {
        const SnapshotProgress progress = snapshot_thread_progress(snapshots->thread);
        advance(source, progress.is_complete ? SNAPSHOT_ON_ALL_ROUTED : SNAPSHOT_ON_FAIL);
        snapshots->sent_rows = progress.sent;
        g_hash_table_foreach(snapshots->spools, keep_row_count, snapshots);
        g_clear_pointer(&snapshots->thread, snapshot_thread_free);
    }
    review_capture(source);
    if (rule_change_is_requested(state) && snapshots->rules_version != source->rules.version) {
        snapshots_withdraw(source, state->id);
    }
    if (!review_spools(source) && state->phase == SNAPSHOT_SERVING) {
        advance(source, SNAPSHOT_ON_ALL_APPLIED);
    }
}

bool snapshots_rules_are_settled(const HubSource *source)
{
    return source->rules.in_force && !rule_change_is_requested(snapshots_state(source));
}

static GPtrArray *tables_to_load(const HubSource *source, const HubSpoke *spoke)
{
    const Pb__Report *report = hub_subscriber(source, spoke)->report;
    GPtrArray *tables = blocked_tables_omit(source, BLOCKED_NOT_DUE, report->needs_load, report->n_needs_load);

    blocked_tables_omit_postponed(source, report, tables);
    return tables;
}

/* The spoke's report counts only once it has passed its last snapshot, which may be about to load those tables. */
static bool needs_load(const HubSource *source, const HubSpoke *spoke)
{
    const Subscriber *subscriber = hub_subscriber(source, spoke);

    if (!subscriber->report_is_current || subscriber->report->n_needs_load == 0) {
        return false;
    }
    const SpokeSpools *spools = spools_of(source, spoke->config->name);
    g_autoptr(GPtrArray) tables = tables_to_load(source, spoke);
    const Position seed = position_from_message(subscriber->report->last_seed_cut);
    const uint64_t seeded = seed.epoch == source->routing.epoch ? seed.sequence : 0;
    return tables->len > 0 &&
           subscriber_has_reached(subscriber, &source->routing, MAX(spools != NULL ? spools->sequence : 0, seeded));
}

/* The set borrows the labels. */
static GHashTable *tables_to_compare(const Pb__Report *report)
{
    GHashTable *labels = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < MIN(report->n_needs_load, report->n_may_keep_rows); i++) {
        if (report->may_keep_rows[i]) {
            g_hash_table_add(labels, report->needs_load[i]);
        }
    }
    return labels;
}

static Pb__Load *describe_load(const HubSource *source, const HubSpoke *spoke)
{
    g_autoptr(GHashTable) compared = tables_to_compare(hub_subscriber(source, spoke)->report);
    g_autoptr(GPtrArray) tables = tables_to_load(source, spoke);
    size_t first = 0;
    const size_t count = snapshot_state_choose_tables(snapshots_state(source), tables->len, &first);
    Pb__Load *load = MESSAGE_NEW(load);

    load->spoke = g_strdup(spoke->config->name);
    for (size_t i = first; i < first + count; i++) {
        const char *label = tables->pdata[i % tables->len];

        MESSAGE_APPEND(load, tables, g_strdup(label));
        if (g_hash_table_contains(compared, label)) {
            MESSAGE_APPEND(load, compared, g_strdup(label));
        }
    }
    return load;
}

static void request_for(HubSource *source, Pb__Purpose purpose)
{
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);

    request->purpose = purpose;
    if (purpose == PB__PURPOSE__RULE_CHANGE) {
        request->spec = message_copy(source->rules.spec);
    } else if (purpose == PB__PURPOSE__ROW_STORE_FILL) {
        Pb__Load *load = MESSAGE_NEW(load);
        g_autoptr(GPtrArray) tables = tables_to_fill(source, BLOCKED_NOT_DUE);
        for (size_t i = 0; i < MIN(tables->len, TABLES_PER_SNAPSHOT); i++) {
            MESSAGE_APPEND(load, tables, g_strdup(tables->pdata[i]));
        }
        MESSAGE_APPEND(request, loads, load);
    }
    for (size_t i = 0; purpose == PB__PURPOSE__LOAD && i < source->hub->spoke_count; i++) {
        if (needs_load(source, source->hub->spokes[i])) {
            MESSAGE_APPEND(request, loads, describe_load(source, source->hub->spokes[i]));
        }
    }
    snapshots_request(source, request);
}

static gboolean is_absent_reader(void *name G_GNUC_UNUSED, void *spools, void *context G_GNUC_UNUSED)
{
    return !((SpokeSpools *)spools)->is_present && ((SpokeSpools *)spools)->waiting->len > 0;
}

/* Its spool may outgrow its limit, or outlast its time, and no report says so. */
static bool has_absent_reader(const HubSource *source)
{
    return g_hash_table_find(source->snapshots->spools, is_absent_reader, NULL) != NULL;
}

int64_t snapshots_schedule(HubSource *source)
{
    SnapshotNeeds needs = {snapshots_capture_is_ready(source), source->rules.in_force, source->rules.is_prepared,
                           row_store_lacks_tables(source, BLOCKED_NOT_DUE), .all_spokes_reported = true};
    Pb__Purpose purpose = PB__PURPOSE__LOAD;

    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        const Subscriber *subscriber = hub_subscriber(source, source->hub->spokes[i]);
        needs.a_spoke_needs_load |= needs_load(source, source->hub->spokes[i]);
        needs.all_spokes_reported &=
            subscriber->report_is_current &&
            (subscriber->report->state == PB__STATE__STOPPED ||
             subscriber_has_reached(subscriber, &source->routing, source->routing.cut_sequence));
    }
    if (!hub_source_is_active(source)) {
        needs = (SnapshotNeeds){standby_needs_fill(source), .rules_in_force = true, .row_store_lacks_tables = true};
    }
    const int64_t delay_ms = snapshot_state_choose(&source->snapshots->state, &needs, clock_ms(), &purpose);
    if (delay_ms != 0) {
        return delay_ms == WAIT_FOREVER && has_absent_reader(source) ? ABSENCE_REVIEW_MS : delay_ms;
    }
    request_for(source, purpose);
    return WAIT_FOREVER;
}

bool snapshots_watch_spoke(const HubSource *source, const HubSpoke *spoke)
{
    const SpokeSpools *spools = spools_of(source, spoke->config->name);

    return hub_subscriber(source, spoke)->report->n_needs_load > 0 || snapshots_state(source)->wanted_since_ms != 0 ||
           (spools != NULL && (spools->is_pending || spools->waiting->len > 0));
}

void snapshots_discard_spools(const HubSource *source, const char *spoke, uint64_t id)
{
    if (spools_of(source, spoke) != NULL) {
        spools_discard(spools_of(source, spoke), id);
    }
}

Trail *snapshots_hand_over_spool(const HubSource *source, const char *spoke, uint64_t id)
{
    return spools_of(source, spoke) != NULL ? spools_take(spools_of(source, spoke), id) : NULL;
}

bool snapshots_take_spool(const HubSource *source, const HubSpoke *spoke, uint64_t name, Trail **trail, GError **error)
{
    const SnapshotState *state = snapshots_state(source);
    SpokeSpools *spools = spools_of(source, spoke->config->name);

    *trail = spools != NULL ? spools_find(spools, name) : NULL;
    /* A spoke can see a cut a moment before the event loop hears of it. */
    return *trail != NULL || (state->phase == SNAPSHOT_REQUESTED && name == state->id) ||
           error_set(error, ERROR_RETRY, "the snapshot is gone");
}

bool snapshots_take_query(const HubSource *source, const HubSpoke *spoke, const Pb__RowQuery *query, GError **error)
{
    const SpokeSpools *spools = spools_of(source, spoke->config->name);
    RowServer *server = spools != NULL ? spools_row_server(spools, query->snapshot) : NULL;

    return server == NULL || row_server_take_query(server, query, error);
}

bool snapshots_is_unapplied(const HubSource *source, const HubSpoke *spoke, uint64_t id)
{
    const SpokeSpools *spools = spools_of(source, spoke->config->name);

    return spools != NULL && spools->snapshot == id &&
           !subscriber_has_reached(hub_subscriber(source, spoke), &source->routing, spools->sequence);
}

/* A load counts the rows that the spokes have written. Any other snapshot counts the rows read from the source. */
static void add_progress(const HubSource *source, Pb__LoadProgress *progress)
{
    const HubSnapshots *snapshots = source->snapshots;
    const SnapshotState *state = &snapshots->state;
    bool is_running = state->phase == SNAPSHOT_ROUTING;
    const SnapshotProgress rows =
        is_running ? snapshot_thread_progress(snapshots->thread) : (SnapshotProgress){.sent = snapshots->sent_rows};
    uint64_t written = 0;

    if (state->purpose != PB__PURPOSE__LOAD) {
        progress->rows += rows.read;
        progress->estimated_rows += MAX(rows.estimated, rows.read);
        return;
    }
    for (size_t i = 0; (is_running || state->phase == SNAPSHOT_SERVING) && i < source->hub->spoke_count; i++) {
        const HubSpoke *spoke = source->hub->spokes[i];
        const Subscriber *subscriber = hub_subscriber(source, spoke);
        written += subscriber->report->snapshot == state->id ? subscriber->report->loaded_rows : 0;
        const bool is_loading = subscriber_is_loading(subscriber) && snapshots_is_unapplied(source, spoke, state->id);
        if (is_loading && progress->spoke[0] == '\0') {
            progress->spoke = spoke->config->name;
            progress->table = subscriber->load.table;
        }
        is_running |= is_loading;
    }
    if (is_running) {
        progress->rows += written;
        progress->estimated_rows += MAX(rows.sent, written);
    }
}

uint64_t snapshots_expected_rows(const HubSource *source, const HubSpoke *spoke)
{
    const SpokeSpools *spools = spools_of(source, spoke->config->name);

    return spools != NULL && snapshots_is_unapplied(source, spoke, spools->snapshot)
               ? expected_rows(source->snapshots, spools)
               : 0;
}

Pb__LoadProgress snapshots_progress(const HubState *hub, const HubSource *only)
{
    Pb__LoadProgress progress = PB__LOAD_PROGRESS__INIT;

    for (size_t i = 0; i < hub->source_count; i++) {
        if (only == NULL || only == hub->sources[i]) {
            add_progress(hub->sources[i], &progress);
        }
    }
    return progress;
}
