#include "target/sql/table/sql_table_hints.h"

#include "target/sql/catalog/sql_names.h"
#include "target/sql/value/sql_types.h"

enum {
    MOST_KEPT_CHARACTERS = 30 /* of a table's name, so that a suffix fits on every database */
};

char *sql_hint_name(const Dialect *dialect, const SqlTable *table, const char *suffix)
{
    const char *name = table->info->name;
    g_autofree char *start = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MOST_KEPT_CHARACTERS));
    g_autofree char *end = dialect->catalog->folds_to_upper_case ? g_ascii_strup(suffix, -1) : g_strdup(suffix);
    g_autofree char *joined = g_strconcat(start, end, NULL);

    return sql_quote(dialect, joined);
}

char *sql_hint_create_again(const Dialect *dialect, const SqlTable *table)
{
    g_autofree char *other = sql_hint_name(dialect, table, "_old");
    const char *first = dialect->catalog->keep_references;

    return g_strdup_printf(
        "rename the table, so that the spoke creates it; on the target: %sALTER TABLE %s RENAME TO %s",
        first != NULL ? first : "", table->name, other);
}

static char *hint_statement(const Dialect *dialect, const SqlTable *table, const char *statement)
{
    return statement != NULL ? g_strdup_printf("on the target: %s", statement) : sql_hint_create_again(dialect, table);
}

char *sql_hint_fix_column(const Dialect *dialect, const SqlTable *table, const SqlColumnInfo *column, ColumnFix fix)
{
    g_auto(GStrv) types = sql_types_choose(dialect, table->base.table);
    g_autofree char *name = sql_quote(dialect, column->name);
    ColumnToFix to_fix = {
        table->name, name, column->declared, column->collation, column->declared, .is_identity = column->is_identity};

    for (size_t i = 0; i < table->base.table->n_columns; i++) {
        if (table->columns[i].info == column) {
            to_fix.wanted_type = types[i];
            to_fix.not_null = column->not_null && table->base.table->columns[i]->not_null;
        }
    }
    g_autofree char *statement = dialect->catalog->fix_column(fix, &to_fix);
    return hint_statement(dialect, table, statement);
}

char *sql_hint_drop_index(const Dialect *dialect, const SqlTable *table, const SqlIndexInfo *index)
{
    g_autofree char *name = sql_quote(dialect, index->name);
    g_autofree char *constraint = index->constraint[0] != '\0' ? sql_quote(dialect, index->constraint) : NULL;
    g_autofree char *statement = dialect->catalog->drop_index(table->name, name, constraint);

    return hint_statement(dialect, table, statement);
}

char *sql_hint_add_column(const Dialect *dialect, const SqlTable *table, uint32_t index, const char *name)
{
    g_auto(GStrv) types = sql_types_choose(dialect, table->base.table);
    g_autofree char *quoted = sql_quote(dialect, name);
    g_autofree char *drop = g_strdup_printf("ALTER TABLE %s DROP COLUMN %s; ", table->name, quoted);

    return g_strdup_printf("on the target: %sALTER TABLE %s ADD %s %s", table->columns[index].info != NULL ? drop : "",
                           table->name, quoted, types[index]);
}
