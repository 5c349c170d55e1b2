#include "postgres/definition.h"

#include "postgres/column_definitions.sql.h"
#include "postgres/index_definitions.sql.h"
#include "postgres/quote.h"
#include "proto/message.h"

static Pb__ColumnDefinition *read_column(const PGresult *result, int row)
{
    enum {
        NAME,
        TYPE,
        COLLATION,
        NOT_NULL,
        GENERATION
    };
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    column->name = result_copy(result, row, NAME);
    column->type = result_copy(result, row, TYPE);
    column->collation = result_copy(result, row, COLLATION);
    column->not_null = result_bool(result, row, NOT_NULL);
    column->generation = result_copy(result, row, GENERATION);
    return column;
}

static Pb__IndexDefinition *read_index(const PGresult *result, int row)
{
    enum {
        NAME,
        IS_CONSTRAINT,
        IS_UNIQUE,
        DEFINITION
    };
    Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);

    index->name = result_copy(result, row, NAME);
    index->is_constraint = result_bool(result, row, IS_CONSTRAINT);
    index->is_unique = result_bool(result, row, IS_UNIQUE);
    index->definition = result_copy(result, row, DEFINITION);
    return index;
}

Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(PGresult) columns = database_query(database, COLUMN_DEFINITIONS_SQL, PARAMETERS(table->label), error);
    g_autoptr(PGresult) indexes =
        columns != NULL ? database_query(database, INDEX_DEFINITIONS_SQL, PARAMETERS(table->label), error) : NULL;

    if (indexes == NULL) {
        return NULL;
    }
    Pb__TableDefinition *definition = MESSAGE_NEW(table_definition);
    for (int row = 0; row < PQntuples(columns); row++) {
        MESSAGE_APPEND(definition, columns, read_column(columns, row));
    }
    for (int row = 0; row < PQntuples(indexes); row++) {
        MESSAGE_APPEND(definition, indexes, read_index(indexes, row));
    }
    return definition;
}

static void append_column(GString *sql, const Pb__ColumnDefinition *column)
{
    quote_identifier(sql, column->name);
    g_string_append_printf(sql, " %s", column->type);
    if (column->collation[0] != '\0') {
        g_string_append_printf(sql, " COLLATE %s", column->collation);
    }
    if (column->generation[0] != '\0') {
        /* Servers before 18 have no virtual columns, and a stored one reads the same. */
        g_string_append_printf(sql, " GENERATED ALWAYS AS (%s) STORED", column->generation);
    }
    if (column->not_null) {
        g_string_append(sql, " NOT NULL");
    }
}

char *definition_table_sql(const Pb__Table *table, const Pb__TableDefinition *definition)
{
    GString *sql = g_string_new("CREATE TABLE ");

    quote_table(sql, table->schema, table->name);
    g_string_append(sql, " (");
    for (size_t i = 0; i < definition->n_columns; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        append_column(sql, definition->columns[i]);
    }
    g_string_append_c(sql, ')');
    return g_string_free(sql, FALSE);
}

char *definition_index_sql(const Pb__Table *table, const Pb__IndexDefinition *index, bool name_is_taken)
{
    g_autoptr(GString) target = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);

    quote_table(target, table->schema, table->name);
    if (!name_is_taken) {
        g_string_append(name, index->is_constraint ? "CONSTRAINT " : "");
        quote_identifier(name, index->name);
    }
    if (index->is_constraint) {
        return g_strdup_printf("ALTER TABLE %s ADD %s %s", target->str, name->str, index->definition);
    }
    return g_strdup_printf("CREATE %sINDEX %s ON %s %s", index->is_unique ? "UNIQUE " : "", name->str, target->str,
                           index->definition);
}
