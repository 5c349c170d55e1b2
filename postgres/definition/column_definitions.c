#include "postgres/definition/column_definitions.h"

#include "postgres/client/quote.h"
#include "postgres/definition/column_definitions.sql.h"
#include "postgres/definition/column_dependencies.h"
#include "postgres/definition/expression_objects.sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/partition_expressions.sql.h"
#include "proto/message.h"

/* The columns of column_definitions.sql. */
enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_COLLATION,
    COLUMN_NOT_NULL,
    COLUMN_GENERATION,
    COLUMN_IS_VIRTUAL,
    COLUMN_TREE,
    COLUMN_MAY_VARY,
    COLUMN_MAY_HAVE_NEEDS,
    COLUMN_NUMBER,
    COLUMN_DEFAULT,
    COLUMN_IDENTITY,
    COLUMN_MISSING,
    COLUMN_COMPRESSION,
    COLUMN_HAS_OWN_COMPRESSION
};

static void find_inputs(const Rows *rows, const char *tree, Pb__ColumnDefinition *column)
{
    for (int row = 0; tree[0] != '\0' && row < rows_count(rows); row++) {
        g_autofree char *reference = g_strdup_printf(":varattno %s ", rows_text(rows, row, COLUMN_NUMBER));
        if (strstr(tree, reference) != NULL) {
            MESSAGE_APPEND(column, inputs, rows_copy(rows, row, COLUMN_NAME));
        }
    }
    /* tableoid is the only system column that a generated column may read. */
    if (strstr(tree, ":varattno -") != NULL) {
        message_take_text(&column->obstacle, g_strdup("it depends on tableoid, which differs on the target"));
    }
}

static Pb__ColumnDefinition *take_column(const Rows *rows, int row)
{
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    column->name = rows_copy(rows, row, COLUMN_NAME);
    column->type = rows_copy(rows, row, COLUMN_TYPE);
    column->collation = rows_copy(rows, row, COLUMN_COLLATION);
    column->not_null = rows_bool(rows, row, COLUMN_NOT_NULL);
    column->generation = rows_copy(rows, row, COLUMN_GENERATION);
    column->is_virtual = rows_bool(rows, row, COLUMN_IS_VIRTUAL);
    find_inputs(rows, rows_text(rows, row, COLUMN_TREE), column);
    column->attnum = (uint32_t)rows_integer(rows, row, COLUMN_NUMBER);
    column->default_value = rows_copy(rows, row, COLUMN_DEFAULT);
    column->identity = rows_copy(rows, row, COLUMN_IDENTITY);
    column->has_missing = !rows_is_null(rows, row, COLUMN_MISSING);
    column->missing = rows_copy(rows, row, COLUMN_MISSING);
    column->compression = rows_copy(rows, row, COLUMN_COMPRESSION);
    column->has_own_compression = rows_bool(rows, row, COLUMN_HAS_OWN_COMPRESSION);
    return column;
}

void column_definitions_from(const Rows *rows, Pb__ColumnDefinition ***columns, size_t *count)
{
    *count = (size_t)rows_count(rows);
    *columns = g_new(Pb__ColumnDefinition *, *count);
    for (size_t i = 0; i < *count; i++) {
        (*columns)[i] = take_column(rows, (int)i);
    }
}

static bool compare_partitions(Database *database, const char *relation, Pb__ColumnDefinition *column, GError **error)
{
    g_autoptr(PGresult) varies = database_query(database, PARTITION_EXPRESSIONS_SQL,
                                                PARAMETERS(relation, column->name, column->generation), error);

    if (varies != NULL && result_bool(varies, 0, 0)) {
        message_take_text(&column->obstacle, g_strdup("the table's partitions generate it in different ways"));
    }
    return varies != NULL;
}

static bool hash_functions(Database *database, const char *relation, Pb__ColumnDefinition **columns, size_t count,
                           GError **error)
{
    g_autoptr(GString) relations = array_new();

    array_add(relations, relation);
    g_autoptr(PGresult) expressions =
        database_query_prepared(database, EXPRESSION_OBJECTS_SQL, PARAMETERS(relations->str), error);
    for (int row = 0; row < PQntuples(expressions); row++) {
        for (size_t i = 0; i < count; i++) {
            if (columns[i]->attnum == result_integer(expressions, row, EXPRESSION_ATTNUM)) {
                message_take_text(&columns[i]->functions, result_copy(expressions, row, EXPRESSION_OBJECTS));
            }
        }
    }
    return expressions != NULL;
}

bool column_definitions_read(Database *database, const char *relation, Pb__ColumnDefinition ***columns, size_t *count,
                             Requirements *requirements, GError **error)
{
    g_autoptr(Rows) rows =
        rows_from_result(database_query_prepared(database, COLUMN_DEFINITIONS_SQL, PARAMETERS(relation), error));
    bool ok = rows != NULL;
    bool generates = false;

    column_definitions_from(rows, columns, count);
    for (int row = 0; ok && (size_t)row < *count; row++) {
        Pb__ColumnDefinition *column = (*columns)[row];
        ok = (!rows_bool(rows, row, COLUMN_MAY_VARY) || compare_partitions(database, relation, column, error)) &&
             locale_find_use(database, rows_text(rows, row, COLUMN_TREE), &column->locale_use, error);
        requirements->may_have_needs |= rows_bool(rows, row, COLUMN_MAY_HAVE_NEEDS);
        requirements->locale_use |= column->locale_use;
        generates = generates || column->generation[0] != '\0';
    }
    return ok && (!generates || hash_functions(database, relation, *columns, *count, error));
}
