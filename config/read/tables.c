#include "config/read/tables.h"

#include "config/errors.h"
#include "config/identifier.h"
#include "config/limits.h"
#include "config/read/on_error.h"
#include "config/read/values.h"
#include "proto/message.h"

G_STATIC_ASSERT(offsetof(ConfigTable, spec) == 0);

void config_table_free(void *table)
{
    g_ptr_array_unref(((ConfigTable *)table)->on_error);
    /* The table begins with its spec, so this frees both. */
    message_free(table);
}

static void set_place(const ConfigTable *table, char **place, unsigned line)
{
    message_take_text(place, g_strdup_printf("%s:%u", table->path, line));
}

static ConfigTable *table_new(const char *path, unsigned line)
{
    ConfigTable *table = g_new(ConfigTable, 1);

    *table = (ConfigTable){PB__TABLE_SPEC__INIT, g_ptr_array_new_with_free_func(message_free), path, line, 0, 0};
    set_place(table, &table->spec.place, line);
    set_place(table, &table->spec.where_place, NO_LINE);
    set_place(table, &table->spec.key_place, NO_LINE);
    return table;
}

static bool read_where(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    message_take_text(&table->spec.where, g_strdup(setting_text(entry, error)));
    set_place(table, &table->spec.where_place, entry->value->line);
    return table->spec.where[0] != '\0';
}

static bool read_otherwise(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    message_take_text(&table->spec.otherwise, g_strdup(setting_text(entry, error)));
    table->otherwise_line = entry->line;
    return table->spec.otherwise[0] != '\0';
}

static bool read_key(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    set_place(table, &table->spec.key_place, entry->line);
    return setting_read_columns(entry, &table->spec.key, &table->spec.n_key, error);
}

static bool read_by(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    table->by_line = entry->line;
    set_place(table, &table->spec.follow_place, entry->line);
    return setting_read_columns(entry, &table->spec.by, &table->spec.n_by, error);
}

static bool check_no_wildcard(const YamlEntry *entry, const char *name, unsigned line, GError **error)
{
    return name[0] != '\0' || config_error_at(error, line, "%s must name a table, not a wildcard", entry->label);
}

static bool read_follow(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;
    const char *text = setting_text(entry, error);
    Pb__TableName *anchor = table->spec.follow = MESSAGE_NEW(table_name);

    /* Messages point at `by`, if there is one. */
    set_place(table, &table->spec.follow_place, table->spec.n_by > 0 ? table->by_line : entry->line);
    if (text != NULL && !setting_parse_name(text, &anchor->schema, &anchor->name, error)) {
        return error_prefix(error, "%u: follow: ", entry->line);
    }
    return text != NULL && check_no_wildcard(entry, anchor->name, entry->line, error);
}

static bool read_referenced_by(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(message_free);
    bool is_valid =
        setting_read_names(entry, table->path, names, error) &&
        (names->len > 0 || config_error_at(error, entry->line, "referenced_by must name at least one table"));

    for (guint i = 0; is_valid && i < names->len; i++) {
        const Pb__TableSpec *listed = names->pdata[i];
        Pb__TableName *anchor = MESSAGE_NEW(table_name);

        anchor->schema = g_strdup(listed->schema);
        anchor->name = g_strdup(listed->name);
        MESSAGE_APPEND(&table->spec, referenced_by, anchor);
        is_valid = check_no_wildcard(entry, anchor->name, node_item(entry->value, i)->line, error);
    }
    if (is_valid) {
        set_place(table, &table->spec.referenced_place, node_item(entry->value, 0)->line);
    }
    return is_valid;
}

static bool read_exclude_or_columns(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    if (table->spec.n_columns > 0) {
        config_error_at(error, entry->line, "a table takes exclude or columns, not both");
        return error_hint(error,
                          "keep one of the two; columns excludes every column that it does not list, even new ones");
    }
    table->spec.lists_sent = g_str_equal(entry->key, "columns");
    set_place(table, &table->spec.columns_place, entry->line);
    return setting_read_columns(entry, &table->spec.columns, &table->spec.n_columns, error);
}

/* NULL unless the text is one identifier that PostgreSQL would not truncate. */
static char *short_identifier(const char *text)
{
    g_autofree char *name = identifier_parse(text);

    return name != NULL && strlen(name) <= IDENTIFIER_MAX_BYTES ? g_steal_pointer(&name) : NULL;
}

/* The table's own name has been read before this, unless it is invalid. */
static bool read_target(const YamlEntry *entry, void *target, GError **error)
{
    Pb__TableSpec *spec = target;
    const char *text = setting_text(entry, error);
    const bool is_wildcard = spec->schema[0] != '\0' && spec->name[0] == '\0';

    if (text == NULL) {
        return false;
    }
    message_take_text(&spec->target_schema, is_wildcard ? short_identifier(text) : NULL);
    if (spec->target_schema[0] == '\0' && !setting_parse_name(text, &spec->target_schema, &spec->target_name, error)) {
        return error_prefix(error, "%u: target: ", entry->line);
    }
    if (is_wildcard && spec->target_name[0] != '\0') {
        config_error_at(error, entry->line, "for a wildcard, target must name a schema, not a table");
        return error_hint(error, "write schema.*, or give that table its own entry");
    }
    if (g_str_equal(spec->target_schema, "trailhub") || g_str_has_prefix(spec->target_schema, "pg_") ||
        g_str_equal(spec->target_schema, "information_schema")) {
        config_error_at(error, entry->line, "target names the schema %s, which is reserved", spec->target_schema);
        return error_hint(error, "choose another schema");
    }
    return true;
}

static bool read_map_column(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;
    Pb__MappedColumn *mapped = MESSAGE_NEW(mapped_column);

    message_take_text(&mapped->column, short_identifier(entry->key));
    message_take_text(&mapped->expression, g_strdup(entry->value->text));
    set_place(table, &mapped->place, entry->line);
    MESSAGE_APPEND(&table->spec, map, mapped);
    if (mapped->column[0] == '\0') {
        config_error_at(error, entry->line, "%s is not a valid column name", entry->label);
        return error_hint(error, HINT_QUOTE_COLUMN);
    }
    if (setting_text(entry, error) == NULL) {
        return entry->value->kind == NODE_NULL && error_hint(error, "write SQL's NULL in quotes");
    }
    if (table->spec.n_map > MAP_MAX_COLUMNS) {
        return config_error_at(error, entry->line, "a map has at most %d columns, and %s is one more", MAP_MAX_COLUMNS,
                               entry->label);
    }
    return strlen(mapped->expression) <= EXPRESSION_MAX_BYTES ||
           config_error_at(error, entry->line, "the expression for %s is longer than %d bytes", entry->label,
                           EXPRESSION_MAX_BYTES);
}

static bool read_map(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"amount", read_map_column, short_identifier, HINT_LOWER_CASE};

    return section_read_names(entry, &kind, target, error);
}

static bool check_table(const YamlEntry *entry, const ConfigTable *table, GError **error)
{
    if (table->spec.n_by > 0 && table->spec.follow == NULL) {
        config_error_at(error, table->by_line, "%s has by but no follow", entry->label);
        return error_hint(error, "add follow, or remove by; referenced_by always uses every foreign key");
    }
    if (table->spec.otherwise[0] != '\0' && config_table_has_links(table)) {
        config_error_at(error, table->otherwise_line, "%s has follow or referenced_by, so it cannot have otherwise",
                        entry->label);
        return error_hint(error, "move otherwise to the table whose rule routes these rows");
    }
    if (table->spec.otherwise[0] != '\0' && table->spec.where[0] == '\0') {
        config_error_at(error, table->otherwise_line,
                        "%s has otherwise but no where, so every spoke already gets every row", entry->label);
        return error_hint(error, "add a where, or remove otherwise");
    }
    for (guint i = 0; table->spec.skip && i < entry->value->entries->len; i++) {
        const char *other = g_array_index(entry->value->entries, YamlEntry, i).key;
        if (!g_str_equal(other, "skip")) {
            config_error_at(error, entry->line, "%s has both skip and %s", entry->label, other);
            return error_hint(error, "a skipped table sends no rows; remove one of the two");
        }
    }
    return true;
}

/* clang-format off */
#define KEYS_OF_ANY_TABLE                                            \
    {"key", read_key, 0},                                            \
    {"skip", setting_read_boolean, offsetof(ConfigTable, spec.skip)}, \
    {"target", read_target, offsetof(ConfigTable, spec)},            \
    {"map", read_map, 0},                                            \
    {"exclude", read_exclude_or_columns, 0},                         \
    {"columns", read_exclude_or_columns, 0},                         \
    {"on_error", on_error_read, offsetof(ConfigTable, on_error)}
/* clang-format on */

static const SectionKey SOURCE_TABLE_KEYS[] = {
    {"where", read_where, 0},
    {"otherwise", read_otherwise, 0},
    {"follow", read_follow, 0},
    {"by", read_by, 0},
    {"referenced_by", read_referenced_by, 0},
    {"old_rows", setting_read_old_rows, offsetof(ConfigTable, spec.old_rows_on_hub)},
    {"large_objects", setting_read_large_objects, offsetof(ConfigTable, spec.ignores_large_objects)},
    KEYS_OF_ANY_TABLE,
    {0},
};

static const SectionKey FEED_TABLE_KEYS[] = {
    KEYS_OF_ANY_TABLE,
    {"after_scn", setting_read_scn, offsetof(ConfigTable, spec.after_scn)},
    {0},
};

/* One of the two `tables` sections of a source. */
typedef struct {
    GPtrArray *tables;
    const char *path;
    const SectionKey *keys;
    const SectionKey *other_keys; /* of the other section */
    const char *name;
    const char *misplaced_hint;
} TablesSection;

static bool check_no_misplaced_key(const YamlNode *value, const TablesSection *section, GError **error)
{
    for (guint i = 0; value->kind == NODE_MAP && i < value->entries->len; i++) {
        const YamlEntry *entry = &g_array_index(value->entries, YamlEntry, i);

        if (section_key(section->keys, entry->key) == NULL && section_key(section->other_keys, entry->key) != NULL) {
            config_error_at(error, entry->line, "%s cannot be used in %s", entry->key, section->name);
            return error_hint(error, "%s", section->misplaced_hint);
        }
    }
    return true;
}

static bool read_table(const YamlEntry *entry, void *target, GError **error)
{
    const TablesSection *section = target;
    ConfigTable *table = table_new(section->path, entry->line);
    g_autoptr(GError) name_error = NULL;
    const bool has_valid_name = setting_parse_name(entry->key, &table->spec.schema, &table->spec.name, &name_error);

    /* A valid table name is no DSN, whatever characters it has in quotes. */
    entry = &(YamlEntry){entry->key, has_valid_name ? entry->key : entry->label, entry->line, entry->value};
    g_ptr_array_add(section->tables, table);
    /* An invalid name is reported after the keys. It may be a `where` with too little indentation, which gets a better
     * hint from them. */
    if (!check_no_misplaced_key(entry->value, section, error) ||
        !section_read_keys(entry, section->keys, table, error)) {
        return false;
    }
    if (!has_valid_name) {
        error_pass(error, &name_error);
        return error_prefix(error, "%u: ", entry->line);
    }
    return check_table(entry, table, error);
}

static char *canonical_table(const char *key)
{
    g_auto(TableName) name = {0};

    if (!table_name_parse(key, &name, NULL)) {
        return g_strdup(key);
    }
    return g_strdup_printf("%zu %s%s", strlen(name.schema), name.schema, name.name != NULL ? name.name : "");
}

static const NameKind TABLE_NAMES = {"public.customer", read_table, canonical_table, HINT_LOWER_CASE};

bool tables_read(const YamlEntry *entry, void *target, GError **error)
{
    const ConfigSource *source = target;
    TablesSection section = {
        .tables = source->tables,
        .path = source->path,
        .keys = SOURCE_TABLE_KEYS,
        .other_keys = FEED_TABLE_KEYS,
        .name = "the source's tables",
        .misplaced_hint = "move it to an entry for this table under feed.tables",
    };
    return section_read_names(entry, &TABLE_NAMES, &section, error);
}

bool feed_tables_read(const YamlEntry *entry, void *target, GError **error)
{
    const ConfigFeed *feed = target;
    TablesSection section = {
        .tables = feed->tables,
        .path = feed->path,
        .keys = FEED_TABLE_KEYS,
        .other_keys = SOURCE_TABLE_KEYS,
        .name = "feed.tables",
        .misplaced_hint = "the copy gets every row of a table; for the spokes, move it to the source's own tables",
    };
    return section_read_names(entry, &TABLE_NAMES, &section, error);
}
