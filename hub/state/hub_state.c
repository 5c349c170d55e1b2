#include "hub/state/hub_state.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "plan/capture_config.h"

#include <unistd.h>

enum {
    TASK_THREADS = 4
};

HubSource *hub_state_source(const HubState *hub, const char *name)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        if (strcmp(hub->sources[i]->config->name, name) == 0) {
            return hub->sources[i];
        }
    }
    return NULL;
}

HubSpoke *hub_state_spoke(const HubState *hub, const char *name)
{
    return g_hash_table_lookup(hub->spokes_by_name, name);
}

Subscriber *hub_subscriber(const HubSource *source, const HubSpoke *spoke)
{
    return g_hash_table_lookup(spoke->subscribers, source->config->name);
}

bool hub_source_has_agent(const HubSource *source, Role role)
{
    return role == ROLE_INGEST ? source->ingest != NULL : role == ROLE_CAPTURE && source->has_capture;
}

Connection *hub_source_connection(const HubSource *source, Role role)
{
    return role == ROLE_INGEST ? source->ingest->conn : source->capture.conn;
}

void hub_source_begin_epoch(HubSource *source, uint64_t epoch)
{
    const HubState *hub = source->hub;
    const SourceTrailsOptions options = {source->config->name, source->directory, &hub->start_config->trail,
                                         hub->store,           .epoch = epoch,    .counts = source->counts};

    routing_state_begin_epoch(&source->routing, &options, hub->review);
    source_rules_take_cut(&source->rules, NULL, NULL);
}

static char *source_path(const HubState *hub, const char *folder, const char *source)
{
    return g_build_filename(hub->start_config->data_dir, "hub", folder, source, NULL);
}

static HubSource *source_new(HubState *hub, const Config *config, const ConfigSource *own)
{
    HubSource *source = g_new(HubSource, 1);
    const int64_t now_ms = hub->config != NULL ? clock_ms() : hub->started_ms;

    *source = (HubSource){hub,
                          config_ref(config),
                          own,
                          source_path(hub, "trails", own->name),
                          change_counts_new(),
                          .ingest = own->feed != NULL ? hub_ingest_new(now_ms) : NULL,
                          .has_capture = !config_is_migration(config, own),
                          .capture.last_streamed_ms = now_ms};
    if (config_has_standby(config)) {
        g_autofree char *path = source_path(hub, "rules", own->name);
        source_rules_open_pending(&source->rules, path);
    }
    return source;
}

static void source_free(void *data)
{
    HubSource *source = data;

    routing_state_clear(&source->routing);
    g_clear_error(&source->capture.mismatch.cause);
    hub_ingest_free(source->ingest);
    source_rules_clear(&source->rules);
    change_counts_free(source->counts);
    g_free(source->directory);
    config_free(source->whole_config);
    g_free(source);
}

static void delete_source_files(void *data)
{
    HubSource *source = data;
    g_autofree char *rules = source_path(source->hub, "rules", source->config->name);
    g_autoptr(Pb__Checkpoint) empty = MESSAGE_NEW(checkpoint);
    g_autoptr(GError) failure = NULL;

    routing_state_clear(&source->routing);
    empty->position = MESSAGE_NEW(position);
    unlink(rules);
    if (!checkpoint_store_write(source->hub->store, source->config->name, empty, &failure) ||
        !directory_remove(source->directory, &failure)) {
        log_error("hub", "cannot delete the trails of a removed source", failure);
    }
    source->hub->discarding--;
}

void hub_source_discard(HubSource *source)
{
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        hub_spoke_remove_source(source->hub->spokes[i], source->config->name);
    }
    source->hub->discarding++;
    task_pool_destroy(source->hub->tasks, delete_source_files, source);
}

bool hub_state_is_discarding(const HubState *hub)
{
    return hub->discarding > 0;
}

static GPtrArray *replace_sources(HubState *hub, const Config *config)
{
    GPtrArray *removed = g_ptr_array_new();
    HubSource **sources = g_new(HubSource *, config->sources->len);

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *own = config->sources->pdata[i];
        HubSource *running = hub_state_source(hub, own->name);
        sources[i] = running != NULL ? running : source_new(hub, config, own);
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        if (config_source(config, hub->sources[i]->config->name, NULL) == NULL) {
            g_ptr_array_add(removed, hub->sources[i]);
            g_ptr_array_add(hub->removed_sources, hub->sources[i]);
        }
    }
    g_free(hub->sources);
    hub->sources = sources;
    hub->source_count = config->sources->len;
    return removed;
}

GPtrArray *hub_state_reconfigure(HubState *hub, const Config *config)
{
    GPtrArray *removed = replace_sources(hub, config);
    g_autoptr(GHashTable) before = hub->spokes_by_name;

    hub->spokes_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)hub_spoke_free);
    hub->spoke_count = config->spokes->len;
    hub->spokes = g_renew(HubSpoke *, hub->spokes, hub->spoke_count);
    for (size_t i = 0; i < hub->spoke_count; i++) {
        const ConfigSpoke *configured = config->spokes->pdata[i];
        if (before == NULL || !g_hash_table_steal_extended(before, configured->name, NULL, (void **)&hub->spokes[i])) {
            hub->spokes[i] = hub_spoke_new(hub->started_ms);
        }
        hub->spokes[i]->config = configured;
        g_hash_table_insert(hub->spokes_by_name, configured->name, hub->spokes[i]);
    }
    pauses_drop_unconfigured(hub->pauses, hub->config, config);
    config_free(hub->config);
    hub->config = config_ref(config);
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = hub->sources[i];
        for (size_t k = 0; k < hub->spoke_count; k++) {
            hub_spoke_add_source(hub->spokes[k], source->config->name);
        }
        Pb__Spec *spec = spec_from_config(config, config_source(config, source->config->name, NULL));
        source_rules_set_spec(&source->rules, spec, source->routing.cut);
    }
    return removed;
}

static bool resume_routing(HubSource *source, GError **error)
{
    g_autoptr(Pb__Checkpoint) checkpoint = checkpoint_store_read(source->hub->store, source->config->name, error);

    if (source->has_capture && checkpoint != NULL && checkpoint->position->epoch != 0) {
        hub_source_begin_epoch(source, checkpoint->position->epoch);
    }
    return checkpoint != NULL;
}

/* A single hub keeps a random identity in its directory. Two hubs need the same one, and all that they share is a key.
 */
static bool read_identity(HubState *hub, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "identity", NULL);
    g_autofree char *found = NULL;

    if (config_has_standby(hub->start_config)) {
        const Pin pin = certificate_pin(SSL_CTX_get0_certificate(hub_certs_tls(hub->certs)));
        Cursor bytes = cursor_over(pin.bytes, sizeof pin.bytes);
        hub->identity = cursor_u64(&bytes);
        return true;
    }
    hub->identity = g_file_get_contents(path, &found, NULL, NULL) ? g_ascii_strtoull(found, NULL, 16) : 0;
    if (hub->identity != 0) {
        return true;
    }
    hub->identity = token_new();
    g_autofree char *text = g_strdup_printf("%016" G_GINT64_MODIFIER "x\n", hub->identity);
    return file_replace(path, text, strlen(text), error);
}

static bool open_files(HubState *hub, const Config *config, GError **error)
{
    g_autofree char *directory = g_build_filename(config->data_dir, "hub", NULL);
    g_autofree char *state = g_build_filename(directory, "state", NULL);

    hub->snapshots_directory = g_build_filename(directory, "snapshots", NULL);
    hub->certs = hub_certs_new(config, error);
    hub->lock_fd = hub->certs != NULL ? directory_lock(directory, error) : -1;
    hub->store = hub->lock_fd >= 0 ? checkpoint_store_open(state, error) : NULL;
    hub->pauses = hub->store != NULL ? pauses_open(config, error) : NULL;
    bool ok = hub->pauses != NULL && read_identity(hub, directory, error) &&
              directory_remove(hub->snapshots_directory, error);
    if (ok) {
        g_ptr_array_unref(hub_state_reconfigure(hub, config));
    }
    for (size_t i = 0; ok && i < hub->source_count; i++) {
        ok = resume_routing(hub->sources[i], error);
    }
    return ok;
}

static void resubscribe(void *context)
{
    const HubState *hub = context;

    for (size_t i = 0; i < hub->spoke_count; i++) {
        if (hub->spokes[i]->sender != NULL) {
            trail_sender_pump(hub->spokes[i]->sender);
        }
    }
}

HubState *hub_state_open(Loop *loop, const Config *config, void (*review)(void *hub), GError **error)
{
    HubState *hub = g_new(HubState, 1);

    *hub = (HubState){
        .loop = loop,
        .tasks = task_pool_new(TASK_THREADS),
        .review = alarm_new(loop, review, hub),
        .resubscribe = alarm_new(loop, resubscribe, hub),
        .started_ms = clock_ms(),
        .instance = token_new(),
        .told_standings = g_hash_table_new_full(NULL, NULL, NULL, message_free),
        .last_token = (uint64_t)g_get_real_time(),
        .start_config = config,
        .removed_sources = g_ptr_array_new_with_free_func(source_free),
    };
    if (!open_files(hub, config, error)) {
        hub_state_close(hub);
        return NULL;
    }
    return hub;
}

void hub_state_close(HubState *hub)
{
    task_pool_free(hub->tasks);
    for (size_t i = 0; i < hub->source_count; i++) {
        source_free(hub->sources[i]);
    }
    g_ptr_array_unref(hub->removed_sources);
    g_clear_pointer(&hub->spokes_by_name, g_hash_table_unref);
    config_free(hub->config);
    g_clear_pointer(&hub->pauses, pauses_close);
    g_clear_pointer(&hub->store, checkpoint_store_close);
    g_clear_pointer(&hub->certs, hub_certs_free);
    if (hub->lock_fd >= 0) {
        close(hub->lock_fd);
    }
    g_hash_table_unref(hub->told_standings);
    alarm_free(hub->review);
    alarm_free(hub->resubscribe);
    g_free(hub->spokes);
    g_free(hub->sources);
    g_free(hub->snapshots_directory);
    g_free(hub);
}
