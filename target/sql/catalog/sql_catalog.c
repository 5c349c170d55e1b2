#include "target/sql/catalog/sql_catalog.h"

#include "target/sql/catalog/sql_names.h"

/* The columns of the dialect's queries. A flag is 0 or 1. */
enum {
    TABLE_NAME,
    TABLE_KIND, /* "table", or a noun for what it is instead */
    TABLE_HAS_ROW_IDS
};

enum {
    OBSTACLE_TEXT,
    OBSTACLE_REMEDY
};

enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_DECLARED,
    COLUMN_MAX_CHARACTERS,
    COLUMN_MAX_BYTES,
    COLUMN_PRECISION,
    COLUMN_SCALE,
    COLUMN_CHARSET,
    COLUMN_COLLATION,
    COLUMN_NOT_NULL,
    COLUMN_HAS_DEFAULT,
    COLUMN_IS_GENERATED,
    COLUMN_CHANGES_BY_ITSELF,
    COLUMN_IS_IDENTITY,
    MOST_RESULT_COLUMNS
};

/* A row for each column of each index, in order. */
enum {
    INDEX_NAME,
    INDEX_CONSTRAINT,
    INDEX_COLUMN,
    INDEX_IS_PRIMARY,
    INDEX_IS_UNIQUE,
    INDEX_IS_PARTIAL,
    INDEX_IS_INEXACT,
    INDEX_CAN_SEARCH
};

typedef struct {
    SqlConnection *connection;
    SqlTableInfo *table;
    GHashTable *names;
} CatalogReader;

static void column_info_free(void *pointer)
{
    SqlColumnInfo *column = pointer;

    g_free(column->name);
    g_free(column->type);
    g_free(column->declared);
    g_free(column->charset);
    g_free(column->collation);
    g_free(column);
}

static void index_info_free(void *pointer)
{
    SqlIndexInfo *index = pointer;

    g_free(index->name);
    g_free(index->constraint);
    g_ptr_array_unref(index->columns);
    g_free(index);
}

void sql_table_info_free(SqlTableInfo *table)
{
    if (table == NULL) {
        return;
    }
    g_free(table->name);
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->indexes);
    g_ptr_array_unref(table->triggers);
    g_free(table->obstacle);
    g_free(table->remedy);
    g_free(table);
}

static int64_t number(const SqlValue *value)
{
    return value->kind == SQL_VALUE_INTEGER ? value->integer : -1;
}

static bool flag(const SqlValue *value)
{
    return number(value) > 0;
}

/* "TIMESTAMP(6)  WITH TIME ZONE" becomes "timestamp with time zone". */
static char *bare_type(const SqlValue *value)
{
    g_autofree char *type = sql_value_copy_text(value);
    GString *bare = g_string_new(NULL);
    bool is_modifier = false;

    for (const char *at = type; *at != '\0'; at++) {
        is_modifier = is_modifier || *at == '(';
        if (!is_modifier && !(g_ascii_isspace(*at) && g_str_has_suffix(bare->str, " "))) {
            g_string_append_c(bare, g_ascii_isspace(*at) ? ' ' : g_ascii_tolower(*at));
        }
        is_modifier = is_modifier && *at != ')';
    }
    return g_strstrip(g_string_free(bare, FALSE));
}

static bool add_table(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    CatalogReader *reader = context;
    g_autofree char *kind = sql_value_copy_text(&row[TABLE_KIND]);

    if (reader->table != NULL) {
        return true;
    }
    reader->table = g_new(SqlTableInfo, 1);
    *reader->table = (SqlTableInfo){.name = sql_value_copy_text(&row[TABLE_NAME]),
                                    .columns = g_ptr_array_new_with_free_func(column_info_free),
                                    .indexes = g_ptr_array_new_with_free_func(index_info_free),
                                    .triggers = g_ptr_array_new_with_free_func(g_free),
                                    .has_row_ids = flag(&row[TABLE_HAS_ROW_IDS])};
    if (strcmp(kind, "table") != 0) {
        reader->table->obstacle = g_strconcat(strchr("aeiou", kind[0]) != NULL ? "is an " : "is a ", kind, NULL);
    }
    return true;
}

static bool add_obstacle(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    SqlTableInfo *table = ((CatalogReader *)context)->table;

    if (table->obstacle == NULL) {
        table->obstacle = sql_value_copy_text(&row[OBSTACLE_TEXT]);
        table->remedy = sql_value_copy_text(&row[OBSTACLE_REMEDY]);
    }
    return true;
}

static bool add_column(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    SqlColumnInfo *column = g_new(SqlColumnInfo, 1);
    const bool has_scale = row[COLUMN_SCALE].kind == SQL_VALUE_INTEGER;

    *column = (SqlColumnInfo){.name = sql_value_copy_text(&row[COLUMN_NAME]),
                              .type = bare_type(&row[COLUMN_TYPE]),
                              .declared = sql_value_copy_text(&row[COLUMN_DECLARED]),
                              .max_characters = number(&row[COLUMN_MAX_CHARACTERS]),
                              .max_bytes = number(&row[COLUMN_MAX_BYTES]),
                              .precision = has_scale ? number(&row[COLUMN_PRECISION]) : -1,
                              .scale = number(&row[COLUMN_SCALE]),
                              .charset = sql_value_copy_text(&row[COLUMN_CHARSET]),
                              .collation = sql_value_copy_text(&row[COLUMN_COLLATION]),
                              .not_null = flag(&row[COLUMN_NOT_NULL]),
                              .has_default = flag(&row[COLUMN_HAS_DEFAULT]),
                              .is_generated = flag(&row[COLUMN_IS_GENERATED]),
                              .changes_by_itself = flag(&row[COLUMN_CHANGES_BY_ITSELF]),
                              .is_identity = flag(&row[COLUMN_IS_IDENTITY])};
    g_ptr_array_add(((CatalogReader *)context)->table->columns, column);
    return true;
}

static bool add_index_column(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    const CatalogReader *reader = context;
    GPtrArray *indexes = reader->table->indexes;
    SqlIndexInfo *index = indexes->len > 0 ? indexes->pdata[indexes->len - 1] : NULL;
    g_autofree char *name = sql_value_copy_text(&row[INDEX_NAME]);
    g_autofree char *constraint = sql_value_copy_text(&row[INDEX_CONSTRAINT]);
    g_autofree char *column_name = sql_value_copy_text(&row[INDEX_COLUMN]);
    const SqlColumnInfo *column = sql_table_info_column(reader->connection->dialect, reader->table, column_name);

    if (index == NULL || strcmp(index->name, name) != 0 || strcmp(index->constraint, constraint) != 0) {
        index = g_new(SqlIndexInfo, 1);
        *index = (SqlIndexInfo){.name = g_steal_pointer(&name),
                                .constraint = g_steal_pointer(&constraint),
                                .columns = g_ptr_array_new_with_free_func(g_free),
                                .is_primary = flag(&row[INDEX_IS_PRIMARY]),
                                .is_unique = flag(&row[INDEX_IS_UNIQUE]),
                                .is_partial = flag(&row[INDEX_IS_PARTIAL]),
                                .can_search = true};
        g_ptr_array_add(indexes, index);
    }
    g_ptr_array_add(index->columns, g_strdup(column != NULL ? column->name : ""));
    index->is_inexact |= flag(&row[INDEX_IS_INEXACT]);
    index->can_search &= flag(&row[INDEX_CAN_SEARCH]);
    return true;
}

static bool add_trigger(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(((CatalogReader *)context)->table->triggers, sql_value_copy_text(&row[0]));
    return true;
}

static bool add_name(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    const CatalogReader *reader = context;
    char *name = sql_value_copy_text(&row[0]);

    g_hash_table_insert(reader->names, sql_name_key(reader->connection->dialect, name), name);
    return true;
}

/* `kinds` has a letter for each column of the result: t for a text, and i for an integer. */
static bool read_rows(CatalogReader *reader, const SqlStatement *query, const char *kinds, SqlRowVisitor visit,
                      GError **error)
{
    SqlBinding bindings[MOST_RESULT_COLUMNS];

    for (size_t i = 0; kinds[i] != '\0'; i++) {
        bindings[i] = kinds[i] == 't' ? BIND_TEXT : BIND_INTEGER;
    }
    return query->sql == NULL ||
           sql_query(reader->connection, query, &(SqlReader){bindings, strlen(kinds), visit, reader}, error);
}

static bool read_parts(CatalogReader *reader, GError **error)
{
    const CatalogDialect *catalog = reader->connection->dialect->catalog;
    const SqlValue name = sql_text(reader->table->name);

    return read_rows(reader, SQL_STATEMENT(catalog->obstacles_query, name), "tt", add_obstacle, error) &&
           read_rows(reader, SQL_STATEMENT(catalog->columns_query, name), "tttiiiittiiiii", add_column, error) &&
           read_rows(reader, SQL_STATEMENT(catalog->indexes_query, name), "tttiiiii", add_index_column, error) &&
           read_rows(reader, SQL_STATEMENT(catalog->triggers_query, name), "t", add_trigger, error);
}

bool sql_catalog_read_table(SqlConnection *connection, const char *name, SqlTableInfo **table, GError **error)
{
    CatalogReader reader = {.connection = connection};
    const char *query = connection->dialect->catalog->table_query;
    const bool ok = read_rows(&reader, SQL_STATEMENT(query, sql_text(name)), "tti", add_table, error) &&
                    (reader.table == NULL || reader.table->obstacle != NULL || read_parts(&reader, error));

    if (!ok) {
        g_clear_pointer(&reader.table, sql_table_info_free);
    }
    *table = reader.table;
    return ok;
}

const SqlColumnInfo *sql_table_info_column(const Dialect *dialect, const SqlTableInfo *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const SqlColumnInfo *column = table->columns->pdata[i];
        if (sql_names_equal(dialect, column->name, name)) {
            return column;
        }
    }
    return NULL;
}

GHashTable *sql_catalog_list_tables(SqlConnection *connection, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    CatalogReader reader = {.connection = connection, .names = names};

    return read_rows(&reader, SQL_PLAIN(connection->dialect->catalog->tables_query), "t", add_name, error)
               ? g_steal_pointer(&names)
               : NULL;
}
