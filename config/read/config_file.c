#include "config/read/config_file.h"

#include "config/errors.h"
#include "config/read/sources_and_spokes.h"
#include "config/read/values.h"
#include "config/yaml/syntax_errors.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#define DEFAULT_DATA_DIR "data"
#define LOOPBACK_V4 "127.0.0.1"
#define LOOPBACK_V6 "::1"

enum {
    FILE_MAX_MB = 16,
    FILE_MAX_BYTES = FILE_MAX_MB << 20,
    DEFAULT_PORT = 7809,
    DEFAULT_SEGMENT_BYTES = 16 << 20,
    DEFAULT_MAX_GB = 10,
    FEWEST_SEGMENTS = 8,
    DEFAULT_RETAIN_MS = 60 * 60 * 1000,
    DEFAULT_HEARTBEAT_MS = 10000,
    SHORTEST_HEARTBEAT_MS = 100,
    DEFAULT_LAG_WARNING_MS = 30 * 1000,
    DEFAULT_LAG_ALARM_MS = 5 * 60 * 1000,
};

static bool read_heartbeat(const YamlEntry *entry, void *target, GError **error)
{
    const uint64_t *interval_ms = target;

    return setting_read_duration(entry, target, error) &&
           (*interval_ms == 0 || *interval_ms >= SHORTEST_HEARTBEAT_MS ||
            config_error_at(error, entry->line, "heartbeat must be %dms or more, or 0s to turn it off",
                            SHORTEST_HEARTBEAT_MS));
}

static bool read_lag(const YamlEntry *entry, void *target, GError **error)
{
    const uint64_t *lag_ms = target;

    return setting_read_duration(entry, target, error) &&
           (*lag_ms > 0 || config_error_at(error, entry->line, "%s must be more than 0s", entry->label));
}

static bool add_hub(const YamlEntry *entry, const char *text, ConfigHubs *hubs, GError **error)
{
    const YamlNode value = {.kind = NODE_TEXT, .line = entry->line, .text = (char *)text};

    if (hubs->count == HUBS_MAX) {
        config_error_at(error, entry->line, "%s lists more than %d hubs", entry->label, HUBS_MAX);
        return error_hint(error, "list one address for the hub, and one for its standby");
    }
    ConfigAddress *added = &hubs->addresses[hubs->count++];
    if (!setting_read_address(&(YamlEntry){entry->key, entry->label, entry->line, &value}, added, error)) {
        return false;
    }
    if (added != hubs->addresses && config_address_equal(added, hubs->addresses)) {
        config_error_at(error, entry->line, "%s lists %s twice", entry->label, text);
        return error_hint(error, "give the standby an address of its own");
    }
    return true;
}

/* A list, or a text with commas. */
static bool read_hubs(const YamlEntry *entry, void *hubs, GError **error)
{
    if (node_item_count(entry->value) == 0) {
        config_error_at(error, entry->line, "%s is empty", entry->label);
        return error_hint(error, "list the hub's host:port, or remove the key");
    }
    for (guint i = 0; i < node_item_count(entry->value); i++) {
        const YamlNode *node = node_item(entry->value, i);
        const YamlEntry item = {entry->key, entry->label, node == entry->value ? entry->line : node->line, node};
        const char *text = setting_text(&item, error);
        if (text == NULL) {
            return false;
        }
        g_auto(GStrv) parts = g_strsplit(text, ",", -1);
        for (char **part = parts; *part != NULL; part++) {
            if (!add_hub(&item, g_strstrip(*part), hubs, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_hub(const YamlEntry *entry, void *target, GError **error)
{
    static const SectionKey keys[] = {
        {"listen", setting_read_address, offsetof(Config, listen)},
        {"address", read_hubs, offsetof(Config, hubs)},
        {"http", setting_read_address, offsetof(Config, http)},
        {"heartbeat", read_heartbeat, offsetof(Config, heartbeat_ms)},
        {"lag_warning", read_lag, offsetof(Config, lag_warning_ms)},
        {"lag_alarm", read_lag, offsetof(Config, lag_alarm_ms)},
        {0},
    };
    const Config *config = target;

    if (!section_read_keys(entry, keys, target, error)) {
        return false;
    }
    if (config->lag_warning_ms > config->lag_alarm_ms) {
        config_error_at(error, entry->line, "lag_warning is more than lag_alarm");
        return error_hint(error, "set both; the defaults are 30s and 5min");
    }
    return true;
}

static bool read_trail(const YamlEntry *entry, void *trail, GError **error)
{
    static const SectionKey keys[] = {
        {"segment_size", setting_read_segment_size, offsetof(ConfigTrail, segment_bytes)},
        {"max_size", setting_read_trail_size, offsetof(ConfigTrail, max_bytes)},
        {"min_free", setting_read_free_size, offsetof(ConfigTrail, min_free_bytes)},
        {"retain", setting_read_duration, offsetof(ConfigTrail, retain_ms)},
        {0},
    };
    return section_read_keys(entry, keys, trail, error);
}

static bool check_otherwise(const Config *config, const ConfigTable *table, GError **error)
{
    if (table->spec.otherwise[0] == '\0' || config_spoke(config, table->spec.otherwise, NULL) != NULL) {
        return true;
    }
    g_autofree char *shown = config_safe_name(table->spec.otherwise);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < config->spokes->len; i++) {
        g_ptr_array_add(names, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
    }
    config_error_at(error, table->otherwise_line, "otherwise names %s, which is not one of the spokes", shown);
    return config_suggest(error, table->spec.otherwise, names, "spokes");
}

static bool check_loadable(const Config *config, const ConfigTable *table, GError **error)
{
    for (guint i = 0; config_table_has_links(table) && i < config->spokes->len; i++) {
        const ConfigSpoke *spoke = config->spokes->pdata[i];

        if (spoke->load == PB__LOAD_POLICY__NONE) {
            config_error_at(
                error, spoke->line,
                "spoke %s has `load: none`, but %s.%s on line %u has follow or referenced_by, and must be copied",
                spoke->name, table->spec.schema, table->spec.name[0] != '\0' ? table->spec.name : "*", table->line);
            return error_hint(error, "set `load: replace`");
        }
    }
    return true;
}

static bool check_references(const Config *config, GError **error)
{
    for (guint i = 0; i < config->sources->len; i++) {
        const GPtrArray *tables = ((const ConfigSource *)config->sources->pdata[i])->tables;
        for (guint k = 0; k < tables->len; k++) {
            if (!check_otherwise(config, tables->pdata[k], error) || !check_loadable(config, tables->pdata[k], error)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_document(const GString *input, Config *config, GError **error)
{
    static const SectionKey keys[] = {
        {"data_dir", setting_read_directory, offsetof(Config, data_dir)},
        {"hub", read_hub, 0},
        {"trail", read_trail, offsetof(Config, trail)},
        {"sources", sources_read, 0},
        {"spokes", spokes_read, 0},
        {"x-", NULL, 0},
        {0},
    };
    g_autoptr(YamlDocument) document = document_parse(input, error);

    if (document == NULL) {
        return false;
    }
    const YamlNode *root = document->root;
    if (root == NULL || root->kind == NODE_NULL || (root->kind == NODE_MAP && root->entries->len == 0)) {
        config_error_at(error, 1, "the configuration is empty");
        return error_hint(error, "name the databases under sources: and spokes:");
    }
    return section_read_keys(&(YamlEntry){.label = "the configuration", .line = root->line, .value = root}, keys,
                             config, error) &&
           check_references(config, error);
}

static bool fail_to_read(int cause, GError **error)
{
    error_set(error, ERROR_CONFIG, " cannot read the configuration: %s", g_strerror(cause));
    return cause == EACCES ? error_hint(error, "give the user %s permission to read it and to enter its directory",
                                        g_get_user_name())
                           : error_hint(error, "name the file with -c FILE or TRAILHUB_CONFIG");
}

/* Reads in pieces, because a pipe or a device has no size to check beforehand. */
static bool read_file(const char *path, GString *input, GError **error)
{
    FILE *file = fopen(path, "rbe");
    char piece[BUFSIZ];

    if (file == NULL) {
        return fail_to_read(errno, error);
    }
    while (input->len <= FILE_MAX_BYTES && !feof(file) && !ferror(file)) {
        g_string_append_len(input, piece, (gssize)fread(piece, 1, sizeof piece, file));
    }
    const bool complete = !ferror(file) || fail_to_read(errno, error);
    (void)fclose(file);
    return complete &&
           (input->len <= FILE_MAX_BYTES || config_error_at(error, 1, "the configuration is over %d MB", FILE_MAX_MB));
}

static const char *host_to_dial(const char *listen_host)
{
    struct in_addr v4;
    struct in6_addr v6;

    if (inet_pton(AF_INET, listen_host, &v4) == 1 && v4.s_addr == INADDR_ANY) {
        return LOOPBACK_V4;
    }
    if (inet_pton(AF_INET6, listen_host, &v6) == 1 && IN6_IS_ADDR_UNSPECIFIED(&v6)) {
        return LOOPBACK_V6;
    }
    return listen_host;
}

static void default_addresses(Config *config)
{
    if (config->listen.host == NULL) {
        config->listen = (ConfigAddress){g_strdup(LOOPBACK_V4), DEFAULT_PORT, 1};
    }
    if (config->hubs.count == 0) {
        config->hubs = (ConfigHubs){{config->listen}, 1};
        config->hubs.addresses[0].host = g_strdup(host_to_dial(config->listen.host));
    }
}

static void make_absolute(char **directory, const char *base)
{
    g_autofree char *written = *directory;

    *directory = written != NULL ? g_canonicalize_filename(written, base) : NULL;
}

/* Resolves symbolic links first, so that ../data does not depend on the path by which the file was opened. */
static bool resolve_directories(Config *config, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(config->path);
    g_autofree char *real = realpath(directory, NULL);

    if (real == NULL) {
        return fail_to_read(errno, error);
    }
    config->directory = g_strdup(real);
    make_absolute(&config->data_dir, real);
    for (guint i = 0; i < config->sources->len; i++) {
        ConfigFeed *feed = ((ConfigSource *)config->sources->pdata[i])->feed;
        if (feed != NULL) {
            make_absolute(&feed->directory, real);
        }
    }
    return true;
}

static Config *config_new(const char *path)
{
    Config *config = g_atomic_rc_box_new(Config);
    const char *data_dir = g_getenv("TRAILHUB_DATA_DIR");

    *config = (Config){
        .path = g_strdup(path),
        .data_dir = g_strdup(DEFAULT_DATA_DIR),
        .heartbeat_ms = DEFAULT_HEARTBEAT_MS,
        .lag_warning_ms = DEFAULT_LAG_WARNING_MS,
        .lag_alarm_ms = DEFAULT_LAG_ALARM_MS,
        .trail = {DEFAULT_SEGMENT_BYTES, (uint64_t)DEFAULT_MAX_GB << 30, MIN_FREE_BY_DISK, DEFAULT_RETAIN_MS},
        .sources = g_ptr_array_new_with_free_func(config_source_free),
        .spokes = g_ptr_array_new_with_free_func(config_spoke_free),
    };
    if (data_dir != NULL && data_dir[0] != '\0') {
        config_set_data_dir(config, data_dir);
    } else if (path == NULL) {
        config_set_data_dir(config, DEFAULT_DATA_DIR);
    }
    return config;
}

/* Text from a web page may have these. They look like spaces, but YAML reads them as letters. */
static void hint_at_no_break_space(const char *text, GError **error)
{
    const char *found = strstr(text, "\u00a0");

    if (found != NULL) {
        error_hint(error, "line %u has a no-break space; replace it with an ordinary space",
                   line_at_offset(text, (size_t)(found - text)));
    }
}

Config *config_load(const char *path, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);
    g_autoptr(Config) config = config_new(path);

    if (!read_file(path, input, error) || !read_document(input, config, error) || !resolve_directories(config, error)) {
        error_prefix(error, "%s:", path);
        hint_at_no_break_space(input->str, error);
        return NULL;
    }
    default_addresses(config);
    config->trail.segment_bytes = MIN(config->trail.segment_bytes, config->trail.max_bytes / FEWEST_SEGMENTS);
    return g_steal_pointer(&config);
}

bool config_set_hub(Config *config, const char *hub, GError **error)
{
    config_hubs_clear(&config->hubs);
    return setting_read_option("--hub or $TRAILHUB_HUB", hub, read_hubs, &config->hubs, error);
}

Config *config_without_file(const char *hub, GError **error)
{
    g_autoptr(Config) config = config_new(NULL);

    default_addresses(config);
    return hub == NULL || config_set_hub(config, hub, error) ? g_steal_pointer(&config) : NULL;
}

/* Reads the options as if the configuration had `name: {dsn: DSN}`. */
static bool add_agent(EntryReader *read, Config *config, const char *name, const char *dsn, GError **error)
{
    const YamlNode text = {.kind = NODE_TEXT, .line = NO_LINE, .text = (char *)dsn};
    YamlEntry setting = {"dsn", "dsn", NO_LINE, &text};
    const YamlNode map = {.kind = NODE_MAP, .entries = &(GArray){(char *)&setting, dsn != NULL}};
    g_autofree char *shown = config_safe_name(name);

    if (!read(&(YamlEntry){name, shown, NO_LINE, &map}, config, error)) {
        return false;
    }
    if (dsn == NULL) {
        error_set(error, ERROR_CONFIG, "without a configuration file, the agent needs a DSN");
        return error_hint(error, "set TRAILHUB_DSN, or add --dsn 'host=HOST dbname=NAME'");
    }
    return true;
}

bool config_add_source(Config *config, const char *name, const char *dsn, GError **error)
{
    return add_agent(source_read, config, name, dsn, error);
}

bool config_add_spoke(Config *config, const char *name, const char *dsn, GError **error)
{
    return add_agent(spoke_read, config, name, dsn, error);
}

bool config_dials_locally(const Config *config)
{
    const ConfigAddress *hub = &config->hubs.addresses[0];

    return !config_has_standby(config) && hub->port == config->listen.port &&
           strcmp(hub->host, host_to_dial(config->listen.host)) == 0;
}

void config_dial_locally(Config *config)
{
    if (!config_has_standby(config)) {
        config_hubs_clear(&config->hubs);
        default_addresses(config);
    }
}
