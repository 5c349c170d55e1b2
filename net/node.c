#include "net/node.h"

static void add_node(GArray *nodes, Role role, const char *name)
{
    const Identity identity = identity_of(role, name);

    g_array_append_val(nodes, identity);
}

GArray *nodes_of_config(const Config *config)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(Identity));

    add_node(nodes, ROLE_HUB, NULL);
    add_node(nodes, ROLE_OPERATOR, NULL);
    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (source->feed != NULL) {
            add_node(nodes, ROLE_INGEST, source->name);
        }
        if (!config_is_migration(config, source)) {
            add_node(nodes, ROLE_CAPTURE, source->name);
        }
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        add_node(nodes, ROLE_SPOKE, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
    }
    return nodes;
}

bool node_check_configured(const Config *config, const Identity *identity, GError **error)
{
    if (!role_has_many(identity->role)) {
        return true;
    }
    if (identity->role == ROLE_SPOKE) {
        return config_spoke(config, identity->name, error) != NULL;
    }
    const ConfigSource *source = config_source(config, identity->name, error);
    if (source == NULL) {
        return false;
    }
    if (identity->role == ROLE_INGEST && source->feed == NULL) {
        error_set(error, ERROR_CONFIG, "%s:%u: source %s has no feed, so it has no ingest", config->path, source->line,
                  source->name);
        return error_hint(error, "to fill its database from Oracle, add `feed:` to it");
    }
    if (identity->role == ROLE_CAPTURE && config_is_migration(config, source)) {
        error_set(error, ERROR_CONFIG, "%s: there are no spokes, so source %s has only an ingest, and no capture",
                  config->path, source->name);
        return error_hint(error, "write `ingest %s`, or add a spoke first", source->name);
    }
    return true;
}
