#include "hub/commands/reload_file.h"

/* Returns a changed setting that needs a restart, or NULL. */
static const char *find_restart_setting(const Config *config, const Config *at_start)
{
    if (!config_address_equal(&config->listen, &at_start->listen) ||
        !config_address_equal(&config->http, &at_start->http)) {
        return "hub.listen or hub.http";
    }
    g_autofree char *hubs = config_format_hubs(&config->hubs);
    g_autofree char *hubs_at_start = config_format_hubs(&at_start->hubs);
    if ((config_has_standby(config) || config_has_standby(at_start)) && strcmp(hubs, hubs_at_start) != 0) {
        return "hub.address";
    }
    if (memcmp(&config->trail, &at_start->trail, sizeof config->trail) != 0) {
        return "trail";
    }
    return strcmp(config->data_dir, at_start->data_dir) != 0 ? "data_dir" : NULL;
}

/* A source that stays must keep its ingest and its capture. */
static bool check_same_agents(const HubSource *running, const Config *config, GError **error)
{
    const ConfigSource *source = config_source(config, running->config->name, NULL);

    if (source == NULL) {
        return true;
    }
    if ((source->feed != NULL) != (running->ingest != NULL)) {
        error_set(error, ERROR_CONFIG, "%s:%u: the feed of source %s was %s, which needs a restart", config->path,
                  source->line, source->name, source->feed != NULL ? "added" : "removed");
        return error_hint(error, "restart the hub; that applies the other changes too");
    }
    if (running->has_capture != config_is_migration(config, source)) {
        return true;
    }
    if (running->has_capture) {
        error_set(error, ERROR_CONFIG,
                  "%s: the last spoke was removed, so source %s loses its capture, which needs a restart", config->path,
                  source->name);
        error_hint(error,
                   "without spokes, map, target, exclude and columns apply to the copy; remove those that must not");
        return error_hint(error, "restart the hub, and then drop the slot: trailhub unprepare --source %s",
                          source->name);
    }
    error_set(error, ERROR_CONFIG, "%s: the first spoke was added, so source %s gets a capture, which needs a restart",
              config->path, source->name);
    error_hint(error, "with spokes, map, target, exclude and columns apply to the copy only under feed.tables");
    return error_hint(error, "run `trailhub prepare`, and then restart the hub");
}

Config *reload_file_read(const HubState *hub, GError **error)
{
    g_autoptr(Config) config = hub->reloader.read(hub->reloader.read_context, error);
    const char *setting = config != NULL ? find_restart_setting(config, hub->start_config) : NULL;

    if (setting != NULL) {
        error_set(error, ERROR_CONFIG, "%s: %s has changed, which needs a restart", config->path, setting);
        error_hint(error, "restart the hub; that applies the other changes too");
        return NULL;
    }
    for (size_t i = 0; config != NULL && i < hub->source_count; i++) {
        if (!check_same_agents(hub->sources[i], config, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&config);
}
