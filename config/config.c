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
    g_free(config->directory);
    g_free(config->data_dir);
    g_free(config->listen.host);
    config_hubs_clear(&config->hubs);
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

bool config_address_equal(const ConfigAddress *left, const ConfigAddress *right)
{
    return g_strcmp0(left->host, right->host) == 0 && left->port == right->port;
}

char *config_format_address(const ConfigAddress *address)
{
    return g_strdup_printf(strchr(address->host, ':') != NULL ? "[%s]:%u" : "%s:%u", address->host, address->port);
}

char *config_format_hubs(const ConfigHubs *hubs)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < hubs->count; i++) {
        g_autofree char *address = config_format_address(&hubs->addresses[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? "," : "", address);
    }
    return g_string_free(text, FALSE);
}

void config_hubs_clear(ConfigHubs *hubs)
{
    for (size_t i = 0; i < hubs->count; i++) {
        g_free(hubs->addresses[i].host);
    }
    *hubs = (ConfigHubs){0};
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

static bool kafka_equal(const ConfigKafka *left, const ConfigKafka *right)
{
    if (left == NULL || right == NULL) {
        return left == right;
    }
    bool is_equal = g_str_equal(left->brokers, right->brokers) && left->topics->len == right->topics->len &&
                    left->properties->len == right->properties->len;
    for (guint i = 0; is_equal && i < left->topics->len; i++) {
        is_equal = g_str_equal(left->topics->pdata[i], right->topics->pdata[i]);
    }
    for (guint i = 0; is_equal && i < left->properties->len; i++) {
        const ConfigKafkaProperty *one = left->properties->pdata[i];
        const ConfigKafkaProperty *other = right->properties->pdata[i];
        is_equal = g_str_equal(one->name, other->name) && g_str_equal(one->value, other->value);
    }
    return is_equal;
}

bool config_feed_reads_same(const ConfigFeed *left, const ConfigFeed *right)
{
    return left->format == right->format && g_strcmp0(left->directory, right->directory) == 0 &&
           config_address_equal(&left->address, &right->address) && g_str_equal(left->database, right->database) &&
           kafka_equal(left->kafka, right->kafka);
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

bool config_names_feed(const Config *config, const char *name)
{
    const ConfigSource *source = config_source(config, name, NULL);

    return source != NULL && source->feed != NULL && config_spoke(config, name, NULL) == NULL;
}
