#include "ingest/format/table_versions.h"

#include "base/bytes.h"
#include "config/oracle_name.h"
#include "ingest/format/feed_limits.h"

enum {
    /* Estimates of what the containers add. */
    ENTRY_BYTES = 64,
    TABLE_BYTES = 1024
};

struct TableVersions {
    GHashTable *by_oracle_name; /* of KnownTable, which it owns */
    GHashTable *by_folded_name;
    GPtrArray *versions;
    GHashTable *texts; /* a set of GString, so that equal texts have equal pointers */
    size_t used_bytes;
    GString *scratch;
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

static GHashTable *new_string_table(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_key, free_value);
}

static void free_table(void *data)
{
    KnownTable *table = data;

    g_free(table->schema);
    g_free(table->name);
    g_array_unref(table->columns);
    g_array_unref(table->key);
    g_clear_pointer(&table->declared, g_array_unref);
    free_string(table->oracle_name);
    g_free(table->catalog);
    g_hash_table_unref(table->members);
    g_ptr_array_unref(table->versions);
    g_free(table);
}

static void free_version(void *data)
{
    FeedTable *version = data;

    g_free(version->columns);
    g_free(version->key);
    g_free(version);
}

TableVersions *table_versions_new(void)
{
    TableVersions *tables = g_new0(TableVersions, 1);

    tables->by_oracle_name = new_string_table(NULL, free_table);
    tables->by_folded_name = new_string_table(free_string, NULL);
    tables->versions = g_ptr_array_new_with_free_func(free_version);
    tables->texts = new_string_table(free_string, NULL);
    tables->scratch = g_string_new(NULL);
    return tables;
}

void table_versions_free(TableVersions *tables)
{
    g_hash_table_unref(tables->by_oracle_name);
    g_hash_table_unref(tables->by_folded_name);
    g_ptr_array_unref(tables->versions);
    g_hash_table_unref(tables->texts);
    free_string(tables->scratch);
    g_free(tables);
}

const FeedTable *table_versions_get(const TableVersions *tables, uint32_t id)
{
    return id < tables->versions->len ? tables->versions->pdata[id] : NULL;
}

/* Only for looking up. */
static GString borrow_string(Value text)
{
    return (GString){.str = (char *)text.text, .len = text.length};
}

Value table_versions_keep(TableVersions *tables, Value text)
{
    const GString wanted = borrow_string(text);
    GString *kept = g_hash_table_lookup(tables->texts, &wanted);

    if (kept == NULL) {
        kept = g_string_new_len(text.text, text.length);
        g_hash_table_add(tables->texts, kept);
        tables->used_bytes += kept->allocated_len + ENTRY_BYTES;
    }
    return (Value){kept->str, text.length, VALUE_TEXT};
}

static bool check_name(Value name, const char *what, GError **error)
{
    if (name.length == 0) {
        return error_set(error, ERROR_PROBLEM, "the record lacks the name of a %s", what);
    }
    if (name.length > FEED_MAX_NAME_BYTES || memchr(name.text, '\0', name.length) != NULL) {
        return error_set(error, ERROR_PROBLEM, "the name of the %s \"%.*s\" has a NUL, or more than %d bytes", what,
                         BRIEF_ARGUMENTS(name), FEED_MAX_NAME_BYTES);
    }
    return true;
}

bool table_versions_name_column(TableVersions *tables, TableColumn *column, Value member, Value name, GError **error)
{
    if (!check_name(member, "column", error) || !check_name(name, "column", error)) {
        return false;
    }
    g_autofree char *folded = oracle_name_fold(name.text, name.length);
    column->feed.name = (char *)table_versions_keep(tables, (Value){folded, name.length, VALUE_TEXT}).text;
    column->member = table_versions_keep(tables, member);
    return true;
}

/* A NUL parts the two, since a name may have a dot. */
static void join_names(GString *joined, Value schema, Value name)
{
    g_string_truncate(joined, 0);
    uint8_t *at = put_bytes(bytes_reserve(joined, schema.length + 1 + name.length), schema.text, schema.length);
    bytes_advance(joined, put_bytes(put_bytes(at, "", 1), name.text, name.length));
}

static KnownTable *add_table(TableVersions *tables, Value schema, Value name, GError **error)
{
    if (!check_name(schema, "schema", error) || !check_name(name, "table", error)) {
        return NULL;
    }
    g_autofree char *folded_schema = oracle_name_fold(schema.text, schema.length);
    g_autofree char *folded_name = oracle_name_fold(name.text, name.length);
    g_autoptr(GString) folded = g_string_new(NULL);
    join_names(folded, (Value){folded_schema, schema.length, VALUE_TEXT},
               (Value){folded_name, name.length, VALUE_TEXT});
    const KnownTable *other = g_hash_table_lookup(tables->by_folded_name, folded);
    if (other != NULL) {
        error_set(error, ERROR_PROBLEM, "the feed's tables \"%s\".\"%s\" and \"%.*s\".\"%.*s\" would both be %s.%s",
                  other->oracle_name->str, other->oracle_name->str + schema.length + 1, BRIEF_ARGUMENTS(schema),
                  BRIEF_ARGUMENTS(name), folded_schema, folded_name);
        error_hint(error, "leave one of them out of the feed");
        return NULL;
    }
    KnownTable *table = g_new(KnownTable, 1);
    *table = (KnownTable){.schema = g_steal_pointer(&folded_schema),
                          .name = g_steal_pointer(&folded_name),
                          .columns = g_array_new(FALSE, FALSE, sizeof(TableColumn)),
                          .key = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .oracle_name = g_string_new(NULL),
                          .members = new_string_table(g_free, NULL),
                          .versions = g_ptr_array_new()};
    join_names(table->oracle_name, schema, name);
    g_hash_table_insert(tables->by_oracle_name, table->oracle_name, table);
    g_hash_table_insert(tables->by_folded_name, g_steal_pointer(&folded), table);
    tables->used_bytes += TABLE_BYTES + 3 * table->oracle_name->len;
    return table;
}

static bool check_catalog(KnownTable *table, Value catalog, GError **error)
{
    if (catalog.length == 0 || (table->catalog != NULL && value_is_word(catalog, table->catalog))) {
        return true;
    }
    if (table->catalog != NULL) {
        error_set(error, ERROR_PROBLEM, "the feed has the table %s.%s from two databases, %s and %.*s", table->schema,
                  table->name, table->catalog, BRIEF_ARGUMENTS(catalog));
        return error_hint(error, "give each of Oracle's databases its own feed, and its own source in trailhub");
    }
    if (!check_name(catalog, "database", error)) {
        return false;
    }
    table->catalog = g_strndup(catalog.text, catalog.length);
    return true;
}

KnownTable *table_versions_find(TableVersions *tables, Value catalog, Value schema, Value name, GError **error)
{
    join_names(tables->scratch, schema, name);
    KnownTable *table = g_hash_table_lookup(tables->by_oracle_name, tables->scratch);

    if (table == NULL) {
        table = add_table(tables, schema, name, error);
    }
    return table != NULL && check_catalog(table, catalog, error) ? table : NULL;
}

static bool is_same_column(const FeedColumn *left, const FeedColumn *right)
{
    return left->name == right->name && left->type == right->type && left->precision == right->precision &&
           left->scale == right->scale && left->is_not_null == right->is_not_null &&
           left->has_default == right->has_default && left->may_be_base64 == right->may_be_base64 &&
           left->problem == right->problem;
}

static bool has_key(const KnownTable *table, const uint32_t *key, size_t count)
{
    return table->key->len == count && (count == 0 || memcmp(table->key->data, key, count * sizeof *key) == 0);
}

static bool is_current(const KnownTable *table, const FeedTable *version)
{
    bool is_same = version->has_schema == table->has_schema && version->column_count == table->columns->len &&
                   has_key(table, version->key, version->key_count);

    for (guint i = 0; is_same && i < table->columns->len; i++) {
        is_same = is_same_column(&version->columns[i], &known_table_column(table, i)->feed);
    }
    return is_same;
}

static bool check_distinct_names(const KnownTable *table, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < table->columns->len; i++) {
        TableColumn *column = known_table_column(table, i);
        const TableColumn *other = g_hash_table_lookup(seen, column->feed.name);
        if (other != NULL) {
            error_set(error, ERROR_PROBLEM, "the columns \"%s\" and \"%s\" of %s.%s would both be %s",
                      other->member.text, column->member.text, table->schema, table->name, column->feed.name);
            return error_hint(error, "rename one of them in Oracle, or leave it out of the feed");
        }
        g_hash_table_insert(seen, column->feed.name, column);
    }
    return true;
}

static const FeedTable *add_version(TableVersions *tables, KnownTable *table, GError **error)
{
    const guint count = table->columns->len;
    const size_t column_bytes = sizeof(FeedColumn) + (table->versions->len == 0 ? 2 * sizeof(TableColumn) : 0);

    tables->used_bytes += sizeof(FeedTable) + ENTRY_BYTES + count * column_bytes + table->key->len * sizeof(uint32_t);
    if (tables->used_bytes > FEED_MAX_TABLE_BYTES) {
        error_set(error, ERROR_PROBLEM, "the definitions of the feed's %u tables need more than %d MB",
                  g_hash_table_size(tables->by_oracle_name), FEED_MAX_TABLE_BYTES >> 20);
        error_hint(error, "each new try starts without them; if it stops at the same record, put fewer tables in "
                          "one feed");
        return NULL;
    }
    if (!check_distinct_names(table, error)) {
        return NULL;
    }
    FeedTable *version = g_new(FeedTable, 1);
    *version = (FeedTable){.id = tables->versions->len,
                           .schema = table->schema,
                           .name = table->name,
                           .has_schema = table->has_schema,
                           .columns = g_new(FeedColumn, count),
                           .column_count = count,
                           .key = g_memdup2(table->key->data, table->key->len * sizeof(uint32_t)),
                           .key_count = table->key->len};
    for (guint i = 0; i < count; i++) {
        version->columns[i] = known_table_column(table, i)->feed;
    }
    g_ptr_array_add(tables->versions, version);
    g_ptr_array_add(table->versions, version);
    return version;
}

const FeedTable *table_versions_current(TableVersions *tables, KnownTable *table, GError **error)
{
    for (guint i = table->versions->len; table->version == NULL && i > 0; i--) {
        if (is_current(table, table->versions->pdata[i - 1])) {
            table->version = table->versions->pdata[i - 1];
        }
    }
    if (table->version == NULL) {
        table->version = add_version(tables, table, error);
    }
    return table->version;
}

bool known_table_declare(KnownTable *table, GArray *columns, bool has_schema, GError **error)
{
    if (columns == table->declared) {
        return true;
    }
    g_clear_pointer(&table->declared, g_array_unref);
    g_array_set_size(table->columns, 0);
    g_array_set_size(table->key, 0);
    g_hash_table_remove_all(table->members);
    table->has_schema = has_schema;
    table->version = NULL;
    for (guint i = 0; columns != NULL && i < columns->len; i++) {
        if (!known_table_add_column(table, &g_array_index(columns, TableColumn, i), error)) {
            return false;
        }
    }
    table->declared = columns != NULL ? g_array_ref(columns) : NULL;
    return true;
}

bool known_table_add_column(KnownTable *table, const TableColumn *column, GError **error)
{
    const GString member = borrow_string(column->member);

    if (table->columns->len == FEED_MAX_COLUMNS) {
        error_set(error, ERROR_PROBLEM, "the feed's table %s.%s has more than %d columns", table->schema, table->name,
                  FEED_MAX_COLUMNS);
        return error_hint(error, "a table of PostgreSQL cannot have more; leave it, or some columns, out of the feed");
    }
    if (g_hash_table_contains(table->members, &member)) {
        return error_set(error, ERROR_PROBLEM, "the record's schema of %s.%s has the column %s twice", table->schema,
                         table->name, column->member.text);
    }
    g_array_append_vals(table->columns, column, 1);
    g_hash_table_insert(table->members, g_memdup2(&member, sizeof member), GUINT_TO_POINTER(table->columns->len));
    table->version = NULL;
    return true;
}

int known_table_find_column(const KnownTable *table, Value member, guint expected)
{
    if (expected < table->columns->len && value_equal(&known_table_column(table, expected)->member, &member)) {
        return (int)expected;
    }
    const GString wanted = borrow_string(member);
    return GPOINTER_TO_INT(g_hash_table_lookup(table->members, &wanted)) - 1;
}

void known_table_set_key(KnownTable *table, const uint32_t *key, guint count)
{
    if (!has_key(table, key, count)) {
        g_array_set_size(table->key, 0);
        g_array_append_vals(table->key, key, count);
        table->version = NULL;
    }
}
