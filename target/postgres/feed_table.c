#include "target/postgres/feed_table.h"

#include "postgres/catalog/catalog.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/table/privileges.h"

#define MISSING_SQL                                                                                         \
    "SELECT DISTINCT format('%I.%I', schema, name) FROM unnest($1::name[], $2::name[]) AS t(schema, name) " \
    "WHERE NOT EXISTS (SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "                   \
    "WHERE nspname = schema AND relname = name) ORDER BY 1"

Pb__Table *feed_table_read(Target *target, const char *schema, const char *name, GError **error)
{
    Pb__TableSpec entry = PB__TABLE_SPEC__INIT;
    Pb__Spec spec = PB__SPEC__INIT;
    Database *database = pg_wait(target, error);

    entry.schema = (char *)schema;
    entry.name = (char *)name;
    spec.tables = &(Pb__TableSpec *){&entry};
    spec.n_tables = 1;
    g_autoptr(GPtrArray) found =
        database != NULL ? catalog_read(database, &spec, "", CATALOG_FOR_CAPTURE, error) : NULL;
    return found != NULL ? message_copy(((const CatalogTable *)found->pdata[0])->table) : NULL;
}

GPtrArray *feed_table_find_missing(Target *target, const GPtrArray *names, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) tables = array_new();

    for (guint i = 0; i < names->len; i++) {
        const Pb__TableName *name = names->pdata[i];

        array_add(schemas, name->schema);
        array_add(tables, name->name);
    }
    g_autoptr(PGresult) rows = pg_query(target, MISSING_SQL, PARAMETERS(schemas->str, tables->str), error);
    GPtrArray *labels = rows != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (int row = 0; row < PQntuples(rows); row++) {
        g_ptr_array_add(labels, result_copy(rows, row, 0));
    }
    return labels;
}

static Pb__ColumnDefinition *define_column(const Pb__Column *column)
{
    Pb__ColumnDefinition *definition = MESSAGE_NEW(column_definition);

    definition->name = g_strdup(column->name);
    definition->type = g_strdup(column->type);
    return definition;
}

static bool add_key(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    Pb__IndexDefinition index = PB__INDEX_DEFINITION__INIT;

    for (size_t i = 0; i < table->n_key; i++) {
        quote_identifier(g_string_append(columns, i > 0 ? ", " : ""), table->columns[table->key[i]]->name);
    }
    g_autofree char *definition = g_strdup_printf("%s(%s)", table->key_is_loose ? "" : "PRIMARY KEY ", columns->str);
    index.is_constraint = !table->key_is_loose;
    index.definition = definition;
    g_autofree char *sql = definition_index_sql(table, &index, true);
    return ddl_run(target, sql, error);
}

/* IF NOT EXISTS would still need the privilege to create schemas. */
static bool add_schema(Target *target, const char *schema, GError **error)
{
    g_autoptr(GString) sql = quote_identifier(g_string_new("CREATE SCHEMA "), schema);
    bool exists = false;

    return result_has_rows(pg_query(target, "SELECT FROM pg_namespace WHERE nspname = $1", PARAMETERS(schema), error),
                           &exists) &&
           (exists || ddl_run(target, sql->str, error));
}

bool feed_table_create(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    for (size_t i = 0; i < table->n_columns; i++) {
        MESSAGE_APPEND(definition, columns, define_column(table->columns[i]));
    }
    return pg_begin(target, error) && pg_wait(target, error) != NULL &&
           privileges_check_schema(pg_database(target), table->schema, error) &&
           add_schema(target, table->schema, error) && create_table_bare(target, table, definition, error) &&
           (table->n_key == 0 || add_key(target, table, error));
}

bool feed_table_add_column(Target *target, const Pb__Table *table, const Pb__Column *column, GError **error)
{
    Pb__ColumnDefinition *definition = define_column(column);
    g_autoptr(GString) sql = quote_table(g_string_new("ALTER TABLE "), table->schema, table->name);

    definition_append_column(g_string_append(sql, " ADD COLUMN "), definition);
    message_free(definition);
    if (pg_begin(target, error) && pg_check_owner(target, table, error) && ddl_run(target, sql->str, error)) {
        return true;
    }
    return !error_is(*error, ERROR_RETRY) && error_hint(error, "on the copy, as the table's owner: %s", sql->str);
}
