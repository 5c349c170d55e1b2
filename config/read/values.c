#include "config/read/values.h"

#include "config/config.h"
#include "config/errors.h"
#include "config/identifier.h"
#include "config/limits.h"
#include "proto/message.h"

enum {
    LISTED_COLUMNS_MAX = 1600, /* as many as a table can have */
};

#define KB ((uint64_t)1 << 10)
#define MB (KB << 10)
#define GB (KB << 20)
#define TB (KB << 30)
#define MINUTE_MS ((uint64_t)60 * 1000)
#define DAY_MS (MINUTE_MS * 60 * 24)

/* A table of units ends with an empty one. */
typedef struct {
    const char *name;
    uint64_t factor;
} QuantityUnit;

typedef struct {
    const QuantityUnit *units;
    uint64_t min;
    uint64_t max;
    const char *range;
    const char *example;
} Quantity;

static const QuantityUnit SIZE_UNITS[] = {{"kB", KB},  {"KiB", KB}, {"MB", MB},  {"MiB", MB}, {"GB", GB},
                                          {"GiB", GB}, {"TB", TB},  {"TiB", TB}, {0}};
static const QuantityUnit TIME_UNITS[] = {
    {"ms", 1}, {"s", 1000}, {"m", MINUTE_MS}, {"min", MINUTE_MS}, {"h", 60 * MINUTE_MS}, {"d", DAY_MS}, {0}};

const char *setting_text(const YamlEntry *entry, GError **error)
{
    const YamlNode *value = entry->value;

    if (value->text == NULL) {
        config_error_at(error, entry->line, "%s must be text, not a %s", entry->label,
                        value->kind == NODE_LIST ? "list" : "map");
        error_hint(error, "write one value, in quotes if it starts with [ or { or has \": \"");
        return NULL;
    }
    if (value->kind == NODE_NULL || value->text[strspn(value->text, " \t\r\n")] == '\0') {
        config_error_at(error, entry->line, "%s is empty", entry->label);
        error_hint(error, "give it a value, or remove the key");
        return NULL;
    }
    return value->text;
}

bool setting_read_option(const char *label, const char *text, EntryReader *read, void *target, GError **error)
{
    const YamlNode value = {.kind = NODE_TEXT, .line = NO_LINE, .text = (char *)text};

    return read(&(YamlEntry){label, label, NO_LINE, &value}, target, error);
}

/* Returns the index of the value in `words`, which end with NULL, or -1. `expected` lists them for the error. */
static int read_choice(const YamlEntry *entry, const char *const *words, const char *expected, GError **error)
{
    const char *text = setting_text(entry, error);

    if (text == NULL) {
        return -1;
    }
    for (int i = 0; words[i] != NULL; i++) {
        if (g_ascii_strcasecmp(words[i], text) == 0) {
            return i;
        }
    }
    config_error_at(error, entry->line, "%s must be %s", entry->label, expected);
    return -1;
}

bool setting_read_boolean(const YamlEntry *entry, void *target, GError **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const int index = read_choice(entry, words, "true or false", error);

    *(protobuf_c_boolean *)target = index % 2 == 1;
    return index >= 0;
}

static bool read_switch(const YamlEntry *entry, const char *off, const char *on, protobuf_c_boolean *target,
                        GError **error)
{
    g_autofree char *expected = g_strconcat(off, " or ", on, NULL);
    const int index = read_choice(entry, (const char *const[]){off, on, NULL}, expected, error);

    *target = index == 1;
    return index >= 0;
}

bool setting_read_load(const YamlEntry *entry, void *target, GError **error)
{
    protobuf_c_boolean is_none = false;
    const bool is_valid = read_switch(entry, "replace", "none", &is_none, error);

    *(Pb__LoadPolicy *)target = is_none ? PB__LOAD_POLICY__NONE : PB__LOAD_POLICY__REPLACE;
    return is_valid;
}

bool setting_read_ddl(const YamlEntry *entry, void *target, GError **error)
{
    return read_switch(entry, "follow", "stop", target, error);
}

bool setting_read_old_rows(const YamlEntry *entry, void *target, GError **error)
{
    return read_switch(entry, "log", "hub", target, error);
}

bool setting_read_large_objects(const YamlEntry *entry, void *target, GError **error)
{
    return read_switch(entry, "refuse", "ignore", target, error);
}

bool setting_read_error_action(const YamlEntry *entry, void *target, GError **error)
{
    static const char *const words[] = {[PB__ERROR_ACTION__STOP] = "stop",
                                        [PB__ERROR_ACTION__DISCARD] = "discard",
                                        [PB__ERROR_ACTION__OVERWRITE] = "overwrite",
                                        NULL};
    const int index = read_choice(entry, words, "stop, discard or overwrite", error);

    *(Pb__ErrorAction *)target = (Pb__ErrorAction)MAX(index, 0);
    return index >= 0;
}

bool setting_read_feed_format(const YamlEntry *entry, void *target, GError **error)
{
    static const char *const words[] = {[PB__FEED_FORMAT__OPENLOGREPLICATOR] = "openlogreplicator",
                                        [PB__FEED_FORMAT__DEBEZIUM] = "debezium",
                                        [PB__FEED_FORMAT__GOLDENGATE] = "goldengate",
                                        NULL};
    const int index = read_choice(entry, words, FEED_FORMAT_NAMES, error);

    *(Pb__FeedFormat *)target = (Pb__FeedFormat)MAX(index, 0);
    return index >= 0;
}

static bool add_column(const YamlEntry *entry, const YamlNode *item, char **names, size_t *n_names, GError **error)
{
    const char *at = item->text != NULL ? item->text : "[...]";
    g_autofree char *shown = config_safe_name(at);
    g_autofree char *name = identifier_parse(at);

    if (name == NULL) {
        config_error_at(error, item->line, "%s must be a list of column names, but has %s", entry->label, shown);
        return error_hint(error, "write [site, seq]; " HINT_QUOTE_COLUMN);
    }
    if (g_strv_contains((const char *const *)names, name)) {
        config_error_at(error, item->line, "%s names %s twice", entry->label, shown);
        return error_hint(error, HINT_LOWER_CASE);
    }
    names[(*n_names)++] = g_steal_pointer(&name);
    return true;
}

bool setting_read_columns(const YamlEntry *entry, char ***names, size_t *n_names, GError **error)
{
    const guint count = node_item_count(entry->value);
    bool is_valid = entry->value->kind == NODE_LIST || setting_text(entry, error) != NULL;

    if (count == 0 || count > LISTED_COLUMNS_MAX) {
        return config_error_at(error, entry->line, "%s must list from 1 to %d columns", entry->label,
                               LISTED_COLUMNS_MAX);
    }
    *names = g_new0(char *, count + 1);
    for (guint i = 0; is_valid && i < count; i++) {
        is_valid = add_column(entry, node_item(entry->value, i), *names, n_names, error);
    }
    return is_valid;
}

bool setting_parse_name(const char *text, char **schema, char **name, GError **error)
{
    TableName parsed;
    const bool is_valid = table_name_parse(text, &parsed, error);

    message_take_text(schema, parsed.schema);
    message_take_text(name, parsed.name);
    return is_valid;
}

bool setting_read_names(const YamlEntry *entry, const char *path, GPtrArray *specs, GError **error)
{
    for (guint i = 0; entry->value->kind != NODE_NULL && i < node_item_count(entry->value); i++) {
        const YamlNode *item = node_item(entry->value, i);
        Pb__TableSpec *spec = MESSAGE_NEW(table_spec);

        spec->place = g_strdup_printf("%s:%u", path, item->line);
        g_ptr_array_add(specs, spec);
        if (item->kind != NODE_TEXT) {
            config_error_at(error, item->line, "%s must be a list of names", entry->label);
            return error_hint(error, "write [public.one, public.other]");
        }
        if (!setting_parse_name(item->text, &spec->schema, &spec->name, error)) {
            return error_prefix(error, "%u: %s: ", item->line, entry->label);
        }
    }
    return true;
}

bool setting_read_workers(const YamlEntry *entry, void *target, GError **error)
{
    const char *text = setting_text(entry, error);
    guint64 count = 0;

    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, WORKERS_MAX, &count, NULL)) {
        return config_error_at(error, entry->line, "%s must be a whole number from 1 to %d", entry->label, WORKERS_MAX);
    }
    *(uint32_t *)target = (uint32_t)count;
    return text != NULL;
}

bool setting_read_scn(const YamlEntry *entry, void *target, GError **error)
{
    const char *text = setting_text(entry, error);

    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, target, NULL)) {
        config_error_at(error, entry->line, "%s must be a whole number from 0 to %" G_GUINT64_FORMAT, entry->label,
                        UINT64_MAX);
        return error_hint(error, "write every digit and nothing else, as in 88120455; in Oracle, "
                                 "SELECT TO_CHAR(current_scn) FROM v$database shows the SCN in this form");
    }
    return text != NULL;
}

static bool read_quantity(const YamlEntry *entry, const Quantity *quantity, uint64_t *value, GError **error)
{
    const char *text = setting_text(entry, error);
    if (text == NULL) {
        return false;
    }
    char *end = NULL;
    const uint64_t count = g_ascii_strtoull(text, &end, 10);
    const QuantityUnit *unit = quantity->units;
    /* Case matters in a duration, because 1M may have been meant as a month. */
    int (*compare)(const char *, const char *) = unit == TIME_UNITS ? strcmp : g_ascii_strcasecmp;

    while (!g_str_equal(text, "0") && unit->name != NULL && compare(unit->name, end + strspn(end, " ")) != 0) {
        unit++;
    }
    if (!g_ascii_isdigit(text[0]) || unit->name == NULL) {
        config_error_at(error, entry->line, "%s must be a whole number and a unit", entry->label);
        return error_hint(error, "write %s, as in %s",
                          quantity->units == TIME_UNITS ? "ms, s, min, h or d" : "kB, MB, GB or TB", quantity->example);
    }
    if (!g_uint64_checked_mul(value, count, unit->factor) || *value < quantity->min || *value > quantity->max) {
        return config_error_at(error, entry->line, "%s must be from %s", entry->label, quantity->range);
    }
    return true;
}

bool setting_read_segment_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &(Quantity){SIZE_UNITS, 64 * KB, GB, "64kB to 1GB", "16MB"}, target, error);
}

bool setting_read_trail_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &(Quantity){SIZE_UNITS, 4 * MB, 1000 * TB, "4MB to 1000TB", "10GB"}, target, error);
}

bool setting_read_free_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &(Quantity){SIZE_UNITS, 0, 1000 * TB, "0 to 1000TB", "1GB"}, target, error);
}

bool setting_read_duration(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &(Quantity){TIME_UNITS, 0, 3650 * DAY_MS, "0 to 3650d", "90min"}, target, error);
}

bool setting_read_directory(const YamlEntry *entry, void *target, GError **error)
{
    char **directory = target;
    const char *text = setting_text(entry, error);

    if (text == NULL) {
        return false;
    }
    if (text[0] == '~' || text[0] == '$' || strstr(text, "${") != NULL) {
        config_error_at(error, entry->line, "~ and variables are not expanded in %s", entry->label);
        return error_hint(error, "write an absolute path, or one relative to this file");
    }
    g_free(*directory);
    *directory = g_strdup(text);
    return true;
}

/* Returns the host in the first `length` bytes of `text`, or NULL if it is not valid. */
static char *parse_host(const char *text, size_t length)
{
    if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
        g_autofree char *host = g_strndup(text + 1, length - 2);
        return g_hostname_is_ip_address(host) ? g_steal_pointer(&host) : NULL;
    }
    const bool is_name = length > 0 && strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-") == length;
    return is_name ? g_strndup(text, length) : NULL;
}

bool setting_read_address(const YamlEntry *entry, void *target, GError **error)
{
    ConfigAddress *address = target;
    const char *text = setting_text(entry, error);
    if (text == NULL) {
        return false;
    }
    const char *colon = strrchr(text, ':');
    guint64 port = 0;

    address->host = colon != NULL ? parse_host(text, (size_t)(colon - text)) : NULL;
    if (address->host == NULL || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL)) {
        config_error_at(error, entry->line, "%s must be host:port, with a port from 1 to 65535", entry->label);
        return error_hint(error, "write it as in 127.0.0.1:7809 or '[::1]:7809'; 0.0.0.0 listens on every interface");
    }
    address->port = (uint16_t)port;
    address->line = entry->line;
    return true;
}

bool setting_read_dsn(const YamlEntry *entry, void *target, GError **error)
{
    const char *text = setting_text(entry, error);
    if (text == NULL) {
        return false;
    }
    /* `dsn: >` ends in a line break, which libpq would read as part of a URI. */
    const size_t length = strlen(text) - (g_str_has_suffix(text, "\n") ? 1 : 0);
    *(ConfigDsn *)target = (ConfigDsn){g_strndup(text, length), entry->line};
    return true;
}
