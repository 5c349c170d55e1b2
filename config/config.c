#include "config/config.h"

#include "config/errors.h"

void config_set_data_dir(Config *config, const char *directory)
{
    g_free(config->data_dir);
    config->data_dir = g_canonicalize_filename(directory, NULL);
}

Config *config_ref(const Config *config)
{
    return g_atomic_rc_box_acquire((Config *)config);
}

static void config_clear(void *data)
{
    Config *config = data;

    g_free(config->path);
    g_free(config->data_dir);
    g_free(config->listen.host);
    g_free(config->address.host);
    g_free(config->http.host);
    g_ptr_array_unref(config->sources);
    g_ptr_array_unref(config->spokes);
}

void config_free(Config *config)
{
    if (config != NULL) {
        g_atomic_rc_box_release_full(config, config_clear);
    }
}

char *config_format_address(const ConfigAddress *address)
{
    return g_strdup_printf(strchr(address->host, ':') != NULL ? "[%s]:%u" : "%s:%u", address->host, address->port);
}

const ConfigTable *config_feed_entry(const ConfigFeed *feed, const ConfigTable *table)
{
    for (guint i = 0; i < feed->tables->len; i++) {
        const ConfigTable *own = feed->tables->pdata[i];
        if (g_str_equal(own->spec.schema, table->spec.schema) &&
            (own->spec.name[0] == '\0' || g_str_equal(own->spec.name, table->spec.name))) {
            return own;
        }
    }
    return NULL;
}

G_STATIC_ASSERT(offsetof(ConfigSource, name) == 0 && offsetof(ConfigSpoke, name) == 0);

static const void *find_by_name(const Config *config, const GPtrArray *agents, const char *section, const char *name,
                                GError **error)
{
    for (unsigned i = 0; i < agents->len; i++) {
        if (g_str_equal(*(char **)agents->pdata[i], name)) {
            return agents->pdata[i];
        }
    }
    g_autofree char *shown = config_safe_name(name);
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(agents->len);
    for (unsigned i = 0; i < agents->len; i++) {
        g_ptr_array_add(names, *(char **)agents->pdata[i]);
    }
    error_set(error, ERROR_CONFIG, "%s: %s is not one of the %s", config->path, shown, section);
    config_suggest(error, name, names, section);
    return NULL;
}

const ConfigSource *config_source(const Config *config, const char *name, GError **error)
{
    return find_by_name(config, config->sources, "sources", name, error);
}

const ConfigSpoke *config_spoke(const Config *config, const char *name, GError **error)
{
    return find_by_name(config, config->spokes, "spokes", name, error);
}
