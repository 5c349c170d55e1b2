#include "config/read/tables.h"

#include "config/errors.h"
#include "config/identifier.h"
#include "config/read/on_error.h"
#include "config/read/values.h"
#include "proto/message.h"

enum {
    MAP_MAX_COLUMNS = 250,
    EXPRESSION_MAX_BYTES = 16 << 10
};

static void map_column_clear(void *data)
{
    ConfigMapColumn *mapped = data;

    g_free(mapped->column);
    g_free(mapped->expression);
}

static ConfigTable *table_new(unsigned line)
{
    ConfigTable *table = g_new(ConfigTable, 1);

    *table = (ConfigTable){
        .key = g_ptr_array_new_with_free_func(g_free),
        .exclude = g_ptr_array_new_with_free_func(g_free),
        .columns = g_ptr_array_new_with_free_func(g_free),
        .map = g_array_new(FALSE, FALSE, sizeof(ConfigMapColumn)),
        .on_error = g_ptr_array_new_with_free_func(message_free),
        .by = g_ptr_array_new_with_free_func(g_free),
        .referenced_by = listed_names_new(),
        .line = line,
    };
    g_array_set_clear_func(table->map, map_column_clear);
    return table;
}

void config_table_free(void *data)
{
    ConfigTable *table = data;

    table_name_clear(&table->name);
    table_name_clear(&table->target);
    g_free(table->where);
    g_free(table->otherwise);
    g_ptr_array_unref(table->key);
    g_ptr_array_unref(table->exclude);
    g_ptr_array_unref(table->columns);
    g_array_unref(table->map);
    g_ptr_array_unref(table->on_error);
    table_name_clear(&table->follow);
    g_ptr_array_unref(table->by);
    g_array_unref(table->referenced_by);
    g_free(table);
}

static bool read_where(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    table->where = g_strdup(setting_text(entry, error));
    table->where_line = entry->value->line;
    return table->where != NULL;
}

static bool read_otherwise(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    table->otherwise = g_strdup(setting_text(entry, error));
    table->otherwise_line = entry->line;
    return table->otherwise != NULL;
}

/* Reads `key` or `by`. */
static bool read_key_columns(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;
    const bool is_key = g_str_equal(entry->key, "key");

    *(is_key ? &table->key_line : &table->by_line) = entry->line;
    return setting_read_columns(entry, is_key ? &table->key : &table->by, error);
}

static bool check_no_wildcard(const YamlEntry *entry, const TableName *name, unsigned line, GError **error)
{
    return name->name != NULL || config_error_at(error, line, "%s must name a table, not a wildcard", entry->label);
}

static bool read_follow(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;
    const char *text = setting_text(entry, error);

    table->follow_line = entry->line;
    if (text != NULL && !table_name_parse(text, &table->follow, error)) {
        return error_prefix(error, "%u: follow: ", entry->line);
    }
    return text != NULL && check_no_wildcard(entry, &table->follow, entry->line, error);
}

static bool read_referenced_by(const YamlEntry *entry, void *target, GError **error)
{
    const GArray *names = *(GArray **)target;
    bool is_valid =
        setting_read_names(entry, target, error) &&
        (names->len > 0 || config_error_at(error, entry->line, "referenced_by must name at least one table"));

    for (guint i = 0; is_valid && i < names->len; i++) {
        is_valid = check_no_wildcard(entry, &g_array_index(names, ListedName, i).name,
                                     g_array_index(names, ListedName, i).line, error);
    }
    return is_valid;
}

static bool read_exclude_or_columns(const YamlEntry *entry, void *target, GError **error)
{
    ConfigTable *table = target;

    if (table->columns_line != 0) {
        config_error_at(error, entry->line, "a table takes exclude or columns, not both");
        return error_hint(error,
                          "keep one of the two; columns excludes every column that it does not list, even new ones");
    }
    table->columns_line = entry->line;
    return setting_read_columns(entry, g_str_equal(entry->key, "exclude") ? &table->exclude : &table->columns, error);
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
    ConfigTable *table = target;
    const char *text = setting_text(entry, error);
    const bool is_wildcard = table->name.schema != NULL && table->name.name == NULL;

    if (text == NULL) {
        return false;
    }
    table->target.schema = is_wildcard ? short_identifier(text) : NULL;
    if (table->target.schema == NULL && !table_name_parse(text, &table->target, error)) {
        return error_prefix(error, "%u: target: ", entry->line);
    }
    if (is_wildcard && table->target.name != NULL) {
        config_error_at(error, entry->line, "for a wildcard, target must name a schema, not a table");
        return error_hint(error, "write schema.*, or give that table its own entry");
    }
    if (g_str_equal(table->target.schema, "trailhub") || g_str_has_prefix(table->target.schema, "pg_") ||
        g_str_equal(table->target.schema, "information_schema")) {
        config_error_at(error, entry->line, "target names the schema %s, which is reserved", table->target.schema);
        return error_hint(error, "choose another schema");
    }
    return true;
}

static bool read_map_column(const YamlEntry *entry, void *map, GError **error)
{
    const ConfigMapColumn mapped = {short_identifier(entry->key), g_strdup(entry->value->text), entry->line};

    g_array_append_val((GArray *)map, mapped);
    if (mapped.column == NULL) {
        config_error_at(error, entry->line, "%s is not a valid column name", entry->label);
        return error_hint(error, HINT_QUOTE_COLUMN);
    }
    if (setting_text(entry, error) == NULL) {
        return entry->value->kind == NODE_NULL && error_hint(error, "write SQL's NULL in quotes");
    }
    if (((GArray *)map)->len > MAP_MAX_COLUMNS) {
        return config_error_at(error, entry->line, "a map has at most %d columns, and %s is one more", MAP_MAX_COLUMNS,
                               entry->label);
    }
    return strlen(mapped.expression) <= EXPRESSION_MAX_BYTES ||
           config_error_at(error, entry->line, "the expression for %s is longer than %d bytes", entry->label,
                           EXPRESSION_MAX_BYTES);
}

static bool read_map(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"amount", read_map_column, short_identifier, HINT_LOWER_CASE};

    return section_read_names(entry, &kind, *(GArray **)target, error);
}

static bool check_table(const YamlEntry *entry, const ConfigTable *table, GError **error)
{
    if (table->by->len > 0 && table->follow.name == NULL) {
        config_error_at(error, table->by_line, "%s has by but no follow", entry->label);
        return error_hint(error, "add follow, or remove by; referenced_by always uses every foreign key");
    }
    if (table->otherwise != NULL && config_table_has_links(table)) {
        config_error_at(error, table->otherwise_line, "%s has follow or referenced_by, so it cannot have otherwise",
                        entry->label);
        return error_hint(error, "move otherwise to the table whose rule routes these rows");
    }
    if (table->otherwise != NULL && table->where == NULL) {
        config_error_at(error, table->otherwise_line,
                        "%s has otherwise but no where, so every spoke already gets every row", entry->label);
        return error_hint(error, "add a where, or remove otherwise");
    }
    for (guint i = 0; table->skip && i < entry->value->entries->len; i++) {
        const char *other = g_array_index(entry->value->entries, YamlEntry, i).key;
        if (!g_str_equal(other, "skip")) {
            config_error_at(error, entry->line, "%s has both skip and %s", entry->label, other);
            return error_hint(error, "a skipped table sends no rows; remove one of the two");
        }
    }
    return true;
}

static bool read_table(const YamlEntry *entry, void *tables, GError **error)
{
    static const SectionKey keys[] = {
        {"where", read_where, 0},
        {"otherwise", read_otherwise, 0},
        {"follow", read_follow, 0},
        {"by", read_key_columns, 0},
        {"referenced_by", read_referenced_by, offsetof(ConfigTable, referenced_by)},
        {"old_rows", setting_read_old_rows, offsetof(ConfigTable, old_rows_on_hub)},
        {"large_objects", setting_read_large_objects, offsetof(ConfigTable, ignores_large_objects)},
        {"key", read_key_columns, 0},
        {"skip", setting_read_boolean, offsetof(ConfigTable, skip)},
        {"target", read_target, 0},
        {"map", read_map, offsetof(ConfigTable, map)},
        {"exclude", read_exclude_or_columns, 0},
        {"columns", read_exclude_or_columns, 0},
        {"on_error", on_error_read, offsetof(ConfigTable, on_error)},
        {0},
    };
    ConfigTable *table = table_new(entry->line);
    g_autoptr(GError) name_error = NULL;
    const bool has_valid_name = table_name_parse(entry->key, &table->name, &name_error);

    /* A valid table name is no DSN, whatever characters it has in quotes. */
    entry = &(YamlEntry){entry->key, has_valid_name ? entry->key : entry->label, entry->line, entry->value};
    g_ptr_array_add(tables, table);
    /* An invalid name is reported after the keys. It may be a `where` with too little indentation, which gets a better
     * hint from them. */
    if (!section_read_keys(entry, keys, table, error)) {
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

bool tables_read(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"public.customer", read_table, canonical_table, HINT_LOWER_CASE};

    return section_read_names(entry, &kind, *(GPtrArray **)target, error);
}
