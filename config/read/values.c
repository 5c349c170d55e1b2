#include "config/read/values.h"

#include "config/config.h"
#include "config/errors.h"
#include "config/identifier.h"

enum {
    LISTED_COLUMNS_MAX = 1600, /* as many as a table can have */
    WORKERS_MAX = 16,
};

enum {
    KB = 1 << 10,
    MB = 1 << 20,
    GB = 1 << 30,
    SEGMENT_MIN_BYTES = 64 * KB,
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
    DURATION_MAX_DAYS = 3650,
};

#define TB ((uint64_t)1 << 40)

/* A table of words ends with an empty one. */
typedef struct {
    const char *text;
    uint64_t value;
} Choice;

typedef int Comparison(const char *left, const char *right);

typedef struct {
    const Choice *units;
    Comparison *compare;
    uint64_t min;
    uint64_t max;
    const char *range;
    const char *hint;
} Quantity;

static const Choice BOOLEANS[] = {{"true", 1}, {"yes", 1}, {"on", 1}, {"false", 0}, {"no", 0}, {"off", 0}, {0}};
static const Choice LOAD_POLICIES[] = {{"replace", LOAD_REPLACE}, {"none", LOAD_NONE}, {0}};
static const Choice REMEDIES[] = {
    {"stop", ON_ERROR_STOP}, {"discard", ON_ERROR_DISCARD}, {"overwrite", ON_ERROR_OVERWRITE}, {0}};
static const Choice SIZE_UNITS[] = {{"kB", KB},  {"KiB", KB}, {"MB", MB},  {"MiB", MB}, {"GB", GB},
                                    {"GiB", GB}, {"TB", TB},  {"TiB", TB}, {0}};
static const Choice TIME_UNITS[] = {
    {"ms", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"min", MINUTE_MS}, {"h", HOUR_MS}, {"d", DAY_MS}, {0}};

static const Quantity SEGMENT_SIZE = {
    .units = SIZE_UNITS,
    .compare = g_ascii_strcasecmp,
    .min = SEGMENT_MIN_BYTES,
    .max = GB,
    .range = "64kB to 1GB",
    .hint = "write kB, MB or GB, as in 16MB",
};

static const Quantity TRAIL_SIZE = {
    .units = SIZE_UNITS,
    .compare = g_ascii_strcasecmp,
    .min = (uint64_t)4 * MB,
    .max = 1000 * TB,
    .range = "4MB to 1000TB",
    .hint = "write MB, GB or TB, as in 10GB",
};

static const Quantity FREE_SIZE = {
    .units = SIZE_UNITS,
    .compare = g_ascii_strcasecmp,
    .max = 1000 * TB,
    .range = "0 to 1000TB",
    .hint = "write MB, GB or TB, as in 1GB",
};

static const Quantity DURATION = {
    .units = TIME_UNITS,
    .compare = strcmp, /* whoever writes 1M may mean a month */
    .max = (uint64_t)DURATION_MAX_DAYS * DAY_MS,
    .range = "0 to 3650d",
    .hint = "write ms, s, min, h or d, as in 90min",
};

static const Choice *find_word(const Choice *words, const char *text, Comparison *compare)
{
    for (const Choice *word = words; word->text != NULL; word++) {
        if (compare(word->text, text) == 0) {
            return word;
        }
    }
    return NULL;
}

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
        error_hint(error, "give it a value, or leave the key out");
        return NULL;
    }
    return value->text;
}

bool setting_read_option(const char *label, const char *text, EntryReader *read, void *target, GError **error)
{
    const YamlNode value = {.kind = NODE_TEXT, .line = NO_LINE, .text = (char *)text};

    return read(&(YamlEntry){label, label, NO_LINE, &value}, target, error);
}

static bool read_choice(const YamlEntry *entry, const Choice *words, const char *choices, uint64_t *value,
                        GError **error)
{
    const char *text = setting_text(entry, error);
    if (text == NULL) {
        return false;
    }
    const Choice *word = find_word(words, text, g_ascii_strcasecmp);
    if (word == NULL) {
        return config_error_at(error, entry->line, "%s must be %s", entry->label, choices);
    }
    *value = word->value;
    return true;
}

bool setting_read_boolean(const YamlEntry *entry, void *target, GError **error)
{
    uint64_t value = 0;
    const bool known = read_choice(entry, BOOLEANS, "true or false", &value, error);

    *(bool *)target = value != 0;
    return known;
}

static bool add_column(const YamlEntry *entry, const YamlNode *item, GPtrArray *names, GError **error)
{
    const char *at = item->text != NULL ? item->text : "";
    g_autofree char *name = identifier_take(&at);

    if (name == NULL || *at != '\0') {
        config_error_at(error, item->line, "%s must be a list of column names", entry->label);
        return error_hint(error, "write [site, seq]; a name with capitals or spaces needs SQL's quotes inside YAML's, "
                                 "as in ['\"Order No\"']");
    }
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
        config_error_at(error, item->line, "%s names %s twice", entry->label, config_safe_name(item->text));
        return error_hint(error, "SQL folds names to lower case unless they are in double quotes");
    }
    g_ptr_array_add(names, g_steal_pointer(&name));
    return true;
}

bool setting_read_columns(const YamlEntry *entry, void *target, GError **error)
{
    const YamlNode *value = entry->value;
    GPtrArray *names = *(GPtrArray **)target;

    if (value->kind != NODE_LIST) {
        return setting_text(entry, error) != NULL && add_column(entry, value, names, error);
    }
    if (value->items->len == 0 || value->items->len > LISTED_COLUMNS_MAX) {
        return config_error_at(error, entry->line, "%s must list from 1 to %d columns", entry->label,
                               LISTED_COLUMNS_MAX);
    }
    for (guint i = 0; i < value->items->len; i++) {
        if (!add_column(entry, value->items->pdata[i], names, error)) {
            return false;
        }
    }
    return true;
}

bool setting_read_load(const YamlEntry *entry, void *target, GError **error)
{
    uint64_t value = LOAD_REFUSE;
    const bool known = read_choice(entry, LOAD_POLICIES, "replace or none", &value, error);

    *(LoadPolicy *)target = (LoadPolicy)value;
    return known;
}

static bool read_switch(const YamlEntry *entry, const char *off, const char *on, bool *target, GError **error)
{
    g_autofree char *choices = g_strconcat(off, " or ", on, NULL);
    uint64_t value = false;
    const bool known = read_choice(entry, (const Choice[]){{off, false}, {on, true}, {0}}, choices, &value, error);

    *target = value;
    return known;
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

bool setting_read_remedy(const YamlEntry *entry, void *target, GError **error)
{
    uint64_t value = ON_ERROR_STOP;
    const bool known = read_choice(entry, REMEDIES, "stop, discard or overwrite", &value, error);

    *(ErrorAction *)target = (ErrorAction)value;
    return known;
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

static bool read_quantity(const YamlEntry *entry, const Quantity *quantity, uint64_t *value, GError **error)
{
    const char *text = setting_text(entry, error);
    if (text == NULL) {
        return false;
    }
    char *end = NULL;
    const uint64_t count = g_ascii_strtoull(text, &end, 10);
    const Choice *unit = g_str_equal(text, "0") ? quantity->units
                                                : find_word(quantity->units, end + strspn(end, " "), quantity->compare);

    if (!g_ascii_isdigit(text[0]) || unit == NULL) {
        config_error_at(error, entry->line, "%s must be a whole number and a unit", entry->label);
        return error_hint(error, "%s", quantity->hint);
    }
    if (!g_uint64_checked_mul(value, count, unit->value) || *value < quantity->min || *value > quantity->max) {
        return config_error_at(error, entry->line, "%s must be from %s", entry->label, quantity->range);
    }
    return true;
}

bool setting_read_segment_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &SEGMENT_SIZE, target, error);
}

bool setting_read_trail_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &TRAIL_SIZE, target, error);
}

bool setting_read_free_size(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &FREE_SIZE, target, error);
}

bool setting_read_duration(const YamlEntry *entry, void *target, GError **error)
{
    return read_quantity(entry, &DURATION, target, error);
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
        return error_hint(error, "write the whole path, or one relative to this file");
    }
    g_free(*directory);
    *directory = g_strdup(text);
    return true;
}

/* The host that `text` spells in its first `length` bytes, or NULL. */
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
        return error_hint(error, "as in 127.0.0.1:7809 or '[::1]:7809'; 0.0.0.0 listens on every interface");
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
    /* `dsn: >` ends in a line break, which libpq would take for a part of a URI. */
    const size_t length = strlen(text) - (g_str_has_suffix(text, "\n") ? 1 : 0);
    *(ConfigDsn *)target = (ConfigDsn){g_strndup(text, length), entry->line};
    return true;
}
