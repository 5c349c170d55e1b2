#include "target/sql/table/sql_table.h"

#include "plan/table.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/table/sql_table_match.h"

/* A retired table keeps its rows, and so its name. */
static bool check_name_is_free(const SqlTarget *target, const Pb__Table *table, GError **error)
{
    g_autofree char *name = sql_table_name(target->dialect, table->schema, table->name);
    const char *owner = sql_table_states_owner(target, name);

    if (owner == NULL || strcmp(owner, table->label) == 0) {
        return true;
    }
    const StoredTableState *state = sql_table_states_find(target, owner);
    sql_names_collide(target->dialect, table, owner, error);
    if (state != NULL && state->state == TABLE_RETIRED) {
        g_autofree char *quoted = sql_quote(target->dialect, sql_table_states_layout(target, owner)->name);
        error_hint(error,
                   "or, since %s is no longer replicated, run on the target: DROP TABLE %s; "
                   "DELETE FROM trailhub_tables WHERE state = 'retired' AND source = '%s' AND source_oid = %u",
                   owner, quoted, state->source, state->source_oid);
    }
    return false;
}

bool sql_table_check_unmapped(const Pb__Table *table, GError **error)
{
    if (table->n_map == 0) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s has a `map`, which only a spoke on PostgreSQL supports", table->label);
    return error_hint(error, "remove `map`, and compute the column in a view or a generated column on the target");
}

bool sql_table_check_supported(const SqlTarget *target, const Pb__Table *table, GError **error)
{
    const char *product = target->dialect->product;

    if (!sql_table_check_unmapped(table, error)) {
        return false;
    }
    if (table->n_columns == 0) {
        error_set(error, ERROR_PROBLEM, "%s has no columns, and a table on %s needs one", table->label, product);
        return error_hint(error, "leave it out with `skip: true`, or add a column on the source");
    }
    return sql_names_check(target->dialect, table, error) && check_name_is_free(target, table, error);
}

static bool lacks_row_id(const Dialect *dialect, const Pb__Table *table)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < table->n_columns; i++) {
        g_ptr_array_add(names, sql_column_name(dialect, table->columns[i]->name));
    }
    return dialect->catalog->row_id_names != NULL && sql_free_row_id(dialect, names) == NULL;
}

bool sql_table_check_creatable(const SqlTarget *target, const Pb__Table *table, GError **error)
{
    const Dialect *dialect = target->dialect;

    if (!sql_table_check_supported(target, table, error)) {
        return false;
    }
    if (table->n_unsent > 0) {
        error_set(error, ERROR_PROBLEM,
                  "%s cannot be created on %s, because the source does not log its generated column %s", table->label,
                  dialect->product, table->unsent[0]);
        return error_hint(error, "leave the column out with `exclude` in the table's entry, or create the table on the "
                                 "target yourself, with a generated column or without it");
    }
    if (table->n_columns > dialect->catalog->max_columns) {
        error_set(error, ERROR_PROBLEM, "%s has %zu columns, and a table on %s can have only %zu", table->label,
                  table->n_columns, dialect->product, dialect->catalog->max_columns);
        return error_hint(error, "leave some out with `exclude` or `columns` in the table's entry");
    }
    if (!table_has_firm_key(table) && lacks_row_id(dialect, table)) {
        error_set(error, ERROR_PROBLEM, "%s has no primary key, and its columns hide every name of the row ID on %s",
                  table->label, dialect->product);
        return error_hint(error, "add a primary key on the source, or rename the column %s there",
                          dialect->catalog->row_id_names[0]);
    }
    return true;
}

bool sql_table_read(SqlTarget *target, const Pb__Table *table, SqlTable **found, GError **error)
{
    const Pb__SqlLayout *layout = sql_table_states_layout(target, table->label);
    g_autofree char *name = sql_table_current_name(target->dialect, layout, table->schema, table->name);
    SqlTableInfo *info = NULL;

    *found = NULL;
    if (!sql_table_check_supported(target, table, error) ||
        !sql_catalog_read_table(target->connection, name, &info, error)) {
        return false;
    }
    *found = info != NULL ? sql_table_match(target, table, layout, info) : NULL;
    return true;
}

bool sql_table_describe(SqlTarget *target, const Pb__Table *table, SqlTable **found, GError **error)
{
    const Pb__SqlLayout *layout = sql_table_states_layout(target, table->label);
    GError *mismatch = NULL;

    if (!sql_table_read(target, table, found, error)) {
        return false;
    }
    if (*found != NULL && layout != NULL &&
        (layout->source_oid != table->oid || layout->column_hash != table->column_hash)) {
        error_set(&mismatch, ERROR_PROBLEM, "the columns of %s have changed, and it has yet to be copied again",
                  table->label);
        error_hint(&mismatch, "try again after: trailhub wait");
        g_ptr_array_insert((*found)->mismatches, 0, mismatch);
    }
    return true;
}

bool sql_table_check_fit(const SqlTable *table, GError **error)
{
    return table->mismatches->len == 0 || error_copy(error, table->mismatches->pdata[0]);
}

bool sql_table_claim_name(const Dialect *dialect, GHashTable *claimed, const Pb__Table *table, GError **error)
{
    g_autofree char *name = sql_table_name(dialect, table->schema, table->name);
    g_autofree char *key = sql_name_key(dialect, name);
    const char *other = g_hash_table_lookup(claimed, key);

    if (other == NULL) {
        g_hash_table_insert(claimed, g_steal_pointer(&key), table->label);
    }
    return other == NULL || strcmp(other, table->label) == 0 || sql_names_collide(dialect, table, other, error);
}

/* A spoke cannot get past a cut whose new tables are refused, so no later change of the configuration would reach it.
 * It does get past a load that fails. So in DESCRIBE_OR_CREATABLE such a table counts as missing, and its load refuses
 * it. */
static bool describe_one(SqlTarget *target, const Pb__Table *table, DescribeMode mode, GHashTable *claimed,
                         GPtrArray *found, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    SqlTable *described = NULL;

    if (!sql_table_check_supported(target, table, &refusal) ||
        !sql_table_claim_name(target->dialect, claimed, table, &refusal)) {
        return mode == DESCRIBE_OR_CREATABLE || error_pass(error, &refusal);
    }
    if (!sql_table_describe(target, table, &described, error)) {
        return false;
    }
    if (described != NULL) {
        g_ptr_array_add(found, described);
    }
    return described == NULL || sql_table_check_fit(described, error);
}

bool sql_describe(Target *target, const GPtrArray *tables, DescribeMode mode, GPtrArray *found, GError **error)
{
    SqlTarget *sql = sql_target(target);
    g_autoptr(GHashTable) claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GError) first = NULL;

    /* A connection that only reads has not called read_position(). */
    if (sql->states == NULL && !sql_table_states_load(sql, error)) {
        return false;
    }
    for (guint i = 0; i < tables->len; i++) {
        g_autoptr(GError) failure = NULL;

        if (describe_one(sql, tables->pdata[i], mode, claimed, found, &failure)) {
            continue;
        }
        if (!error_is(failure, ERROR_PROBLEM)) {
            return error_pass(error, &failure);
        }
        if (first == NULL) {
            first = g_steal_pointer(&failure);
        }
    }
    return first == NULL || error_pass(error, &first);
}

bool sql_has_local_rows(Target *target, const TargetTable *table, bool *has_rows, GError **error)
{
    SqlConnection *connection = sql_target(target)->connection;
    g_autofree char *sql =
        g_strdup_printf("SELECT 1 FROM %s %s", sql_table(table)->name, connection->dialect->catalog->first_row_only);
    int64_t found = 0;
    const bool ok = sql_query_integer(connection, SQL_PLAIN(sql), &found, error);

    *has_rows = found == 1;
    return ok;
}
