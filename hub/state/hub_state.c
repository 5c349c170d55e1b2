#include "hub/state/hub_state.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/files.h"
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

void hub_state_reconfigure(HubState *hub, const Config *config)
{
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
}

static bool open_source(HubState *hub, const ConfigSource *config, const char *directory, GError **error)
{
    HubSource *source = hub->sources[hub->source_count] = g_new(HubSource, 1);
    g_autoptr(Pb__Checkpoint) checkpoint = checkpoint_store_read(hub->store, config->name, error);

    *source = (HubSource){hub,
                          config_ref(hub->start_config),
                          config,
                          g_build_filename(directory, "trails", config->name, NULL),
                          change_counts_new(),
                          .ingest = config->feed != NULL ? hub_ingest_new(hub->started_ms) : NULL,
                          .has_capture = !config_is_migration(hub->start_config, config),
                          .capture.last_streamed_ms = hub->started_ms};
    hub->source_count++;
    if (config_has_standby(hub->start_config)) {
        g_autofree char *path = g_build_filename(hub->start_config->data_dir, "hub", "rules", config->name, NULL);
        source_rules_open_pending(&source->rules, path);
    }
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
    for (guint i = 0; ok && i < config->sources->len; i++) {
        ok = open_source(hub, config->sources->pdata[i], directory, error);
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
        .sources = g_new0(HubSource *, config->sources->len),
    };
    if (!open_files(hub, config, error)) {
        hub_state_close(hub);
        return NULL;
    }
    hub_state_reconfigure(hub, config);
    return hub;
}

void hub_state_close(HubState *hub)
{
    task_pool_free(hub->tasks);
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = hub->sources[i];
        routing_state_clear(&source->routing);
        g_clear_error(&source->capture.mismatch.cause);
        hub_ingest_free(source->ingest);
        source_rules_clear(&source->rules);
        change_counts_free(source->counts);
        g_free(source->directory);
        config_free(source->whole_config);
        g_free(source);
    }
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
