#include "hub/estate.h"

#include "base/clock.h"
#include "base/files.h"
#include "proto/spec.h"

enum {
    TASK_THREADS = 4
};

HubSource *estate_source(const Estate *estate, const char *name)
{
    for (size_t i = 0; i < estate->source_count; i++) {
        if (strcmp(estate->sources[i].config->name, name) == 0) {
            return &estate->sources[i];
        }
    }
    return NULL;
}

HubSpoke *estate_spoke(const Estate *estate, const char *name)
{
    return g_hash_table_lookup(estate->spokes_by_name, name);
}

void estate_note_times(Estate *estate)
{
    for (size_t i = 0; i < estate->source_count; i++) {
        HubSource *source = &estate->sources[i];
        if (source->report != NULL) {
            timing_take(&source->timing, source->report, source->reported_us);
        }
    }
    for (size_t i = 0; i < estate->spoke_count; i++) {
        HubSpoke *spoke = &estate->spokes[i];
        spoke->left_ms = spoke->link != NULL ? 0 : spoke->left_ms != 0 ? spoke->left_ms : clock_ms();
    }
}

void estate_note_mismatch(Estate *estate, const Identity *agent, const GError *cause)
{
    HubSource *source = agent->role == ROLE_CAPTURE ? estate_source(estate, agent->name) : NULL;
    HubSpoke *spoke = agent->role == ROLE_SPOKE ? estate_spoke(estate, agent->name) : NULL;

    if (source == NULL && spoke == NULL) {
        return;
    }
    Mismatch *mismatch = source != NULL ? &source->mismatch : &spoke->mismatch;
    const bool has_link = (source != NULL ? source->link : spoke->link) != NULL;
    g_clear_error(&mismatch->cause);
    *mismatch = (Mismatch){cause != NULL && !has_link ? g_error_copy(cause) : NULL, clock_ms()};
    alarm_wake(estate->review);
}

uint64_t estate_ask_to_retry(Estate *estate, Link *link)
{
    Pb__Token retry = PB__TOKEN__INIT;

    retry.token = ++estate->last_retry_token;
    LINK_SEND(link, RETRY, retry, &retry);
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
    const bool is_ahead =
        found != NULL && after->epoch == source->epoch && after->sequence > intake_highest_sequence(source->intake);
    const bool is_known = !is_ahead || captured.epoch == source->epoch;

    Feed *feed = &source->feeds[spoke->index];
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

bool feed_has_reached(const HubSource *source, const Feed *feed, uint64_t sequence)
{
    const Position position = position_from_message(feed->report->position);
    return position.epoch == source->epoch && position.epoch != 0 && position.sequence >= sequence;
}

Consumer feed_consumer(const Feed *feed)
{
    if (!feed->report_is_current || (feed->report->state >= PB__STATE__PAUSED && !feed->report->is_loading)) {
        return CONSUMER_AWAY;
    }
    return feed->report->n_awaiting > 0 || feed->report->is_loading ? CONSUMER_LOADING : CONSUMER_PRESENT;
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
    g_autoptr(Pb__Cut) before = source->cut;
    const bool was_in_force = source->spec_is_in_force;

    source->cut = cut;
    source->cut_sequence = sequence;
    compare_specs(source);
    if (before != NULL && !was_in_force && source->spec_is_in_force && lacks_a_table(cut->plan, before->plan)) {
        source->is_untidy = true;
    }
}

static void end_epoch(const Estate *estate, HubSource *source)
{
    if (source->loading.relay != NULL) {
        relay_abandon(source->loading.relay, estate->tasks);
    }
    g_clear_pointer(&source->trails, g_hash_table_unref);
    g_clear_pointer(&source->cut, message_free);
    g_clear_pointer(&source->unseeded, g_strfreev);
    g_clear_error(&source->failure);
    source->spec_is_in_force = false;
    for (size_t i = 0; i < estate->spoke_count; i++) {
        g_ptr_array_set_size(source->feeds[i].offers, 0);
        source->feeds[i].snapshot_sequence = 0;
        source->feeds[i].is_ahead = false;
    }
    source->loading = (Loading){0};
}

void source_begin_epoch(HubSource *source, uint64_t epoch)
{
    const Estate *estate = source->estate;
    const JunctionOptions options = {source->config->name, source->directory, &estate->first->trail,
                                     estate->store,        .epoch = epoch,    .tally = source->tally};

    end_epoch(estate, source);
    source->epoch = epoch;
    source->intake = intake_start(&options, estate->review, source->intake);
}

static Feed feed_new(void)
{
    return (Feed){.report = MESSAGE_NEW(report), .offers = offers_new()};
}

static void feed_clear(Feed *feed)
{
    message_free(feed->report);
    g_clear_pointer(&feed->offers, g_ptr_array_unref);
}

static void clear_spokes(Estate *estate)
{
    for (size_t i = 0; i < estate->source_count; i++) {
        for (size_t k = 0; k < estate->spoke_count; k++) {
            feed_clear(&estate->sources[i].feeds[k]);
        }
        g_free(estate->sources[i].feeds);
    }
    for (size_t i = 0; i < estate->spoke_count; i++) {
        g_clear_error(&estate->spokes[i].mismatch.cause);
    }
    g_hash_table_unref(estate->spokes_by_name);
    g_free(estate->spokes);
}

/* Takes what is known of each spoke that stays. */
static Feed *carry_feeds(const Estate *estate, const HubSource *source, const Config *config)
{
    Feed *feeds = g_new(Feed, config->spokes->len);

    for (guint i = 0; i < config->spokes->len; i++) {
        const HubSpoke *known = estate_spoke(estate, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
        feeds[i] = known != NULL ? source->feeds[known->index] : feed_new();
        if (known != NULL) {
            source->feeds[known->index] = (Feed){0};
        }
    }
    return feeds;
}

static HubSpoke *carry_spokes(const Estate *estate, const Config *config)
{
    HubSpoke *spokes = g_new0(HubSpoke, config->spokes->len);

    for (guint i = 0; i < config->spokes->len; i++) {
        HubSpoke *known = estate_spoke(estate, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
        if (known != NULL) {
            spokes[i] = *known;
            known->mismatch.cause = NULL;
        } else {
            spokes[i].left_ms = estate->started_ms;
        }
        spokes[i].config = config->spokes->pdata[i];
        spokes[i].index = i;
    }
    return spokes;
}

void estate_adopt(Estate *estate, const Config *config)
{
    const size_t source_count = estate->source_count;
    g_autofree Feed **feeds = g_new(Feed *, source_count);
    HubSpoke *spokes = carry_spokes(estate, config);

    for (size_t i = 0; i < source_count; i++) {
        feeds[i] = carry_feeds(estate, &estate->sources[i], config);
    }
    clear_spokes(estate);
    config_free(estate->config);
    estate->config = config_ref(config);
    holds_keep_to(estate->holds, estate->config);
    estate->spokes = spokes;
    estate->spoke_count = config->spokes->len;
    estate->spokes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < estate->spoke_count; i++) {
        g_hash_table_insert(estate->spokes_by_name, spokes[i].config->name, &spokes[i]);
    }
    for (size_t i = 0; i < source_count; i++) {
        HubSource *source = &estate->sources[i];
        source->feeds = feeds[i];
        g_autoptr(Pb__Spec) before = source->spec;
        source->spec = spec_from_config(config, config_source(config, source->config->name, NULL));
        source->loading.is_outdated |= before != NULL && !message_equal(before, source->spec);
        compare_specs(source);
    }
}

static bool open_source(Estate *estate, const ConfigSource *config, const char *directory, GError **error)
{
    HubSource *source = &estate->sources[estate->source_count];
    g_autoptr(Pb__Checkpoint) checkpoint = store_read(estate->store, config->name, error);

    source->estate = estate;
    estate->source_count++;
    source->config = config;
    source->directory = g_build_filename(directory, "trails", config->name, NULL);
    source->tally = tally_new();
    source->last_streamed_ms = estate->started_ms;
    if (checkpoint != NULL && checkpoint->position->epoch != 0) {
        source_begin_epoch(source, checkpoint->position->epoch);
    }
    return checkpoint != NULL;
}

static bool read_identity(Estate *estate, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "identity", NULL);
    g_autofree char *found = NULL;

    estate->identity = g_file_get_contents(path, &found, NULL, NULL) ? g_ascii_strtoull(found, NULL, 16) : 0;
    if (estate->identity != 0) {
        return true;
    }
    estate->identity = token_new();
    g_autofree char *text = g_strdup_printf("%016" G_GINT64_MODIFIER "x\n", estate->identity);
    return file_replace(path, text, strlen(text), error);
}

Estate *estate_open(Loop *loop, const Config *config, const char *directory, void (*review)(void *estate),
                    GError **error)
{
    Estate *estate = g_new0(Estate, 1);
    g_autofree char *state = g_build_filename(directory, "state", NULL);

    estate->loop = loop;
    estate->tasks = task_pool_new(TASK_THREADS);
    estate->first = config;
    estate->started_ms = clock_ms();
    estate->snapshots_directory = g_build_filename(directory, "snapshots", NULL);
    estate->review = alarm_new(loop, review, estate);
    estate->last_retry_token = (uint64_t)g_get_real_time();
    estate->sources = g_new0(HubSource, config->sources->len);
    estate->spokes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    estate->store = store_open(state, error);
    g_autofree char *paused = g_build_filename(directory, "paused", NULL);
    estate->holds = estate->store != NULL ? holds_open(paused, error) : NULL;
    bool opened = estate->holds != NULL && read_identity(estate, directory, error) &&
                  directory_remove(estate->snapshots_directory, error);
    for (guint i = 0; opened && i < config->sources->len; i++) {
        opened = open_source(estate, config->sources->pdata[i], directory, error);
    }
    if (!opened) {
        estate_close(estate);
        return NULL;
    }
    estate_adopt(estate, config);
    return estate;
}

void estate_close(Estate *estate)
{
    for (size_t i = 0; i < estate->source_count; i++) {
        end_epoch(estate, &estate->sources[i]);
    }
    task_pool_free(estate->tasks);
    for (size_t i = 0; i < estate->source_count; i++) {
        HubSource *source = &estate->sources[i];
        g_clear_pointer(&source->intake, intake_free);
        g_clear_error(&source->mismatch.cause);
        message_free(source->spec);
        tally_free(source->tally);
        g_free(source->directory);
    }
    clear_spokes(estate);
    config_free(estate->config);
    g_clear_pointer(&estate->holds, holds_close);
    g_clear_pointer(&estate->store, store_close);
    alarm_free(estate->review);
    g_free(estate->sources);
    g_free(estate->snapshots_directory);
    g_free(estate);
}
