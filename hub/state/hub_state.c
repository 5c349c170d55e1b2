#include "hub/state/hub_state.h"

#include "base/clock.h"
#include "base/files.h"
#include "plan/partial_cut.h"
#include "plan/spec.h"

enum {
    TASK_THREADS = 4
};

HubSource *hub_state_source(const HubState *hub, const char *name)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        if (strcmp(hub->sources[i].config->name, name) == 0) {
            return &hub->sources[i];
        }
    }
    return NULL;
}

HubSpoke *hub_state_spoke(const HubState *hub, const char *name)
{
    return g_hash_table_lookup(hub->spokes_by_name, name);
}

void hub_state_note_times(HubState *hub)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = &hub->sources[i];
        if (source->report != NULL) {
            lag_timing_update(&source->timing, source->report, source->reported_us);
        }
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        HubSpoke *spoke = &hub->spokes[i];
        spoke->left_ms = spoke->conn != NULL ? 0 : spoke->left_ms != 0 ? spoke->left_ms : clock_ms();
    }
}

void hub_state_note_mismatch(HubState *hub, const Identity *agent, const GError *cause)
{
    HubSource *source = agent->role == ROLE_CAPTURE ? hub_state_source(hub, agent->name) : NULL;
    HubSpoke *spoke = agent->role == ROLE_SPOKE ? hub_state_spoke(hub, agent->name) : NULL;

    if (source == NULL && spoke == NULL) {
        return;
    }
    VersionMismatch *mismatch = source != NULL ? &source->mismatch : &spoke->mismatch;
    const bool has_link = (source != NULL ? source->conn : spoke->conn) != NULL;
    g_clear_error(&mismatch->cause);
    *mismatch = (VersionMismatch){cause != NULL && !has_link ? g_error_copy(cause) : NULL, clock_ms()};
    alarm_wake(hub->review);
}

uint64_t hub_state_ask_to_retry(HubState *hub, Connection *conn)
{
    Pb__Token retry = PB__TOKEN__INIT;

    retry.token = ++hub->last_retry_token;
    CONNECTION_SEND(conn, RETRY, retry, &retry);
    return retry.token;
}

bool source_is_streaming(const HubSource *source)
{
    return source->report != NULL && source->report->state == PB__STATE__STREAMING;
}

bool source_find_trail(const HubSource *source, const HubSpoke *spoke, const Position *after, Trail **trail,
                       GError **error)
{
    Trail *found = source->trails != NULL ? g_hash_table_lookup(source->trails, spoke->config->name) : NULL;
    const Position captured = position_from_message(source->report != NULL ? source->report->position : NULL);
    /* It may have had more from the hub before that crashed, but never more than capture had when its link began. */
    const bool is_ahead = found != NULL && after->epoch == source->epoch &&
                          after->sequence > route_thread_highest_sequence(source->thread);
    const bool is_known = !is_ahead || captured.epoch == source->epoch;

    Subscriber *feed = &source->feeds[spoke->index];
    feed->is_ahead = is_ahead && is_known && after->sequence > captured.sequence;
    if (feed->is_ahead) {
        error_set(error, ERROR_PROBLEM,
                  "the target has changes that source %s no longer has: that was restored together with its trails",
                  source->config->name);
        return error_hint(error, RESET_HINT, source->config->name);
    }
    *trail = found != NULL && is_known ? trail_ref(found) : NULL;
    return true;
}

bool feed_has_reached(const HubSource *source, const Subscriber *feed, uint64_t sequence)
{
    const Position position = position_from_message(feed->report->position);
    return position.epoch == source->epoch && position.epoch != 0 && position.sequence >= sequence;
}

Consumer feed_consumer(const Subscriber *feed)
{
    if (!feed->report_is_current || (feed->report->state >= PB__STATE__PAUSED && !feed->report->is_loading)) {
        return CONSUMER_AWAY;
    }
    return feed->report->n_needs_load > 0 || feed->report->is_loading ? CONSUMER_LOADING : CONSUMER_PRESENT;
}

static void compare_specs(HubSource *source)
{
    const Pb__Spec *in_force = source->cut != NULL ? source->cut->plan->spec : NULL;

    source->spec_is_in_force = in_force != NULL && message_equal(in_force, source->spec);
}

static bool lacks_a_table(const Pb__Plan *plan, const Pb__Plan *before)
{
    g_autoptr(GHashTable) tables = tables_by_label(plan);

    for (size_t i = 0; i < before->n_tables; i++) {
        if (index_in(tables, before->tables[i]->label) < 0) {
            return true;
        }
    }
    return false;
}

void source_set_cut(HubSource *source, Pb__Cut *cut, uint64_t sequence)
{
    source->cut_sequence = sequence;
    /* It has the spec of the cut before, and the router has checked that it fits that. */
    if (cut->edit != NULL) {
        if (!cut_advance(&source->cut, cut, NULL)) {
            g_error("the hub has missed a cut of source %s", source->config->name);
        }
        return;
    }
    g_autoptr(Pb__Cut) before = source->cut;
    const bool was_in_force = source->spec_is_in_force;

    source->cut = cut;
    compare_specs(source);
    if (before != NULL && !was_in_force && source->spec_is_in_force && lacks_a_table(cut->plan, before->plan)) {
        source->is_untidy = true;
    }
}

static void end_epoch(const HubState *hub, HubSource *source)
{
    if (source->loading.relay != NULL) {
        snapshot_thread_abandon(source->loading.relay, hub->tasks);
    }
    g_clear_pointer(&source->trails, g_hash_table_unref);
    g_clear_pointer(&source->cut, message_free);
    g_clear_pointer(&source->unfilled, g_strfreev);
    g_clear_error(&source->failure);
    source->spec_is_in_force = false;
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_ptr_array_set_size(source->feeds[i].offers, 0);
        source->feeds[i].snapshot_sequence = 0;
        source->feeds[i].is_ahead = false;
    }
    source->loading = (Loading){0};
}

void source_begin_epoch(HubSource *source, uint64_t epoch)
{
    const HubState *hub = source->hub;
    const SourceTrailsOptions options = {source->config->name, source->directory, &hub->first->trail,
                                         hub->store,           .epoch = epoch,    .tally = source->tally};

    end_epoch(hub, source);
    source->epoch = epoch;
    source->thread = route_thread_start(&options, hub->review, source->thread);
}

static Subscriber feed_new(void)
{
    return (Subscriber){.report = MESSAGE_NEW(report), .offers = spools_new()};
}

static void feed_clear(Subscriber *feed)
{
    message_free(feed->report);
    g_clear_pointer(&feed->offers, g_ptr_array_unref);
}

static void clear_spokes(HubState *hub)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        for (size_t k = 0; k < hub->spoke_count; k++) {
            feed_clear(&hub->sources[i].feeds[k]);
        }
        g_free(hub->sources[i].feeds);
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_clear_error(&hub->spokes[i].mismatch.cause);
    }
    g_hash_table_unref(hub->spokes_by_name);
    g_free(hub->spokes);
}

/* Takes what is known of each spoke that stays. */
static Subscriber *carry_feeds(const HubState *hub, const HubSource *source, const Config *config)
{
    Subscriber *feeds = g_new(Subscriber, config->spokes->len);

    for (guint i = 0; i < config->spokes->len; i++) {
        const HubSpoke *known = hub_state_spoke(hub, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
        feeds[i] = known != NULL ? source->feeds[known->index] : feed_new();
        if (known != NULL) {
            source->feeds[known->index] = (Subscriber){0};
        }
    }
    return feeds;
}

static HubSpoke *carry_spokes(const HubState *hub, const Config *config)
{
    HubSpoke *spokes = g_new0(HubSpoke, config->spokes->len);

    for (guint i = 0; i < config->spokes->len; i++) {
        HubSpoke *known = hub_state_spoke(hub, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
        if (known != NULL) {
            spokes[i] = *known;
            known->mismatch.cause = NULL;
        } else {
            spokes[i].left_ms = hub->started_ms;
        }
        spokes[i].config = config->spokes->pdata[i];
        spokes[i].index = i;
    }
    return spokes;
}

void hub_state_adopt(HubState *hub, const Config *config)
{
    const size_t source_count = hub->source_count;
    g_autofree Subscriber **feeds = g_new(Subscriber *, source_count);
    HubSpoke *spokes = carry_spokes(hub, config);

    for (size_t i = 0; i < source_count; i++) {
        feeds[i] = carry_feeds(hub, &hub->sources[i], config);
    }
    clear_spokes(hub);
    config_free(hub->config);
    hub->config = config_ref(config);
    pauses_drop_unconfigured(hub->holds, hub->config);
    hub->spokes = spokes;
    hub->spoke_count = config->spokes->len;
    hub->spokes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_hash_table_insert(hub->spokes_by_name, spokes[i].config->name, &spokes[i]);
    }
    for (size_t i = 0; i < source_count; i++) {
        HubSource *source = &hub->sources[i];
        source->feeds = feeds[i];
        g_autoptr(Pb__Spec) before = source->spec;
        source->spec = spec_from_config(config, config_source(config, source->config->name, NULL));
        source->loading.is_outdated |= before != NULL && !message_equal(before, source->spec);
        compare_specs(source);
    }
}

static bool open_source(HubState *hub, const ConfigSource *config, const char *directory, GError **error)
{
    HubSource *source = &hub->sources[hub->source_count];
    g_autoptr(Pb__Checkpoint) checkpoint = checkpoint_store_read(hub->store, config->name, error);

    source->hub = hub;
    hub->source_count++;
    source->config = config;
    source->directory = g_build_filename(directory, "trails", config->name, NULL);
    source->tally = change_counts_new();
    source->last_streamed_ms = hub->started_ms;
    if (checkpoint != NULL && checkpoint->position->epoch != 0) {
        source_begin_epoch(source, checkpoint->position->epoch);
    }
    return checkpoint != NULL;
}

static bool read_identity(HubState *hub, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "identity", NULL);
    g_autofree char *found = NULL;

    hub->identity = g_file_get_contents(path, &found, NULL, NULL) ? g_ascii_strtoull(found, NULL, 16) : 0;
    if (hub->identity != 0) {
        return true;
    }
    hub->identity = token_new();
    g_autofree char *text = g_strdup_printf("%016" G_GINT64_MODIFIER "x\n", hub->identity);
    return file_replace(path, text, strlen(text), error);
}

HubState *hub_state_open(Loop *loop, const Config *config, const char *directory, void (*review)(void *hub),
                         GError **error)
{
    HubState *hub = g_new0(HubState, 1);
    g_autofree char *state = g_build_filename(directory, "state", NULL);

    hub->loop = loop;
    hub->tasks = task_pool_new(TASK_THREADS);
    hub->first = config;
    hub->started_ms = clock_ms();
    hub->snapshots_directory = g_build_filename(directory, "snapshots", NULL);
    hub->review = alarm_new(loop, review, hub);
    hub->last_retry_token = (uint64_t)g_get_real_time();
    hub->sources = g_new0(HubSource, config->sources->len);
    hub->spokes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    hub->store = checkpoint_store_open(state, error);
    g_autofree char *paused = g_build_filename(directory, "paused", NULL);
    hub->holds = hub->store != NULL ? pauses_open(paused, error) : NULL;
    bool opened =
        hub->holds != NULL && read_identity(hub, directory, error) && directory_remove(hub->snapshots_directory, error);
    for (guint i = 0; opened && i < config->sources->len; i++) {
        opened = open_source(hub, config->sources->pdata[i], directory, error);
    }
    if (!opened) {
        hub_state_close(hub);
        return NULL;
    }
    hub_state_adopt(hub, config);
    return hub;
}

void hub_state_close(HubState *hub)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        end_epoch(hub, &hub->sources[i]);
    }
    task_pool_free(hub->tasks);
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = &hub->sources[i];
        g_clear_pointer(&source->thread, route_thread_free);
        g_clear_error(&source->mismatch.cause);
        message_free(source->spec);
        change_counts_free(source->tally);
        g_free(source->directory);
    }
    clear_spokes(hub);
    config_free(hub->config);
    g_clear_pointer(&hub->holds, pauses_close);
    g_clear_pointer(&hub->store, checkpoint_store_close);
    alarm_free(hub->review);
    g_free(hub->sources);
    g_free(hub->snapshots_directory);
    g_free(hub);
}
