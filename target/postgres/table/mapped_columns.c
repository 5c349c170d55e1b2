#include "target/postgres/table/mapped_columns.h"

#include "plan/table.h"

/* Maps the name of each of the target's columns to its type. Empty if there is no such table. */
static GHashTable *read_column_types(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(PGresult) rows =
        database_query(database,
                       "SELECT attname, format_type(atttypid, -1) FROM pg_attribute JOIN pg_class c ON c.oid = "
                       "attrelid JOIN pg_namespace n "
                       "ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2 AND NOT attisdropped",
                       PARAMETERS(table->schema, table->name), error);
    GHashTable *present = rows != NULL ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) : NULL;

    for (int row = 0; row < PQntuples(rows); row++) {
        g_hash_table_insert(present, result_copy(rows, row, 0), result_copy(rows, row, 1));
    }
    return present;
}

static bool is_read(const PgRelation *relation, uint32_t column)
{
    bool read = false;

    for (size_t i = 0; !read && i < relation->base.table->n_map; i++) {
        read = map_expression_reads(&relation->mapping->expressions[i], column);
    }
    return read;
}

static bool lacks_key(const PgRelation *relation)
{
    bool lacks = false;

    for (size_t i = 0; i < relation->base.table->n_key; i++) {
        lacks = lacks || relation->columns[relation->base.table->key[i]].is_skipped;
    }
    return lacks;
}

static bool belongs_to_key(const PgRelation *relation, uint32_t index)
{
    const PgColumn *column = &relation->columns[index];
    bool replaces_key_column = false;

    if (!column_is_comparable(column) || column->computation == NULL) {
        return !column->is_skipped && table_has_in_key(relation->base.table, index);
    }
    for (guint i = 0; i < column->computation->inputs->len; i++) {
        const uint32_t input = index_at(column->computation->inputs, i);
        if (!table_has_in_key(relation->base.table, input)) {
            return false;
        }
        replaces_key_column = replaces_key_column || relation->columns[input].is_skipped;
    }
    return replaces_key_column;
}

static bool is_covered(const PgRelation *relation, uint32_t index)
{
    for (guint i = 0; i < relation->base.key_count; i++) {
        const uint32_t matched = index_at(relation->matched, i);
        const MapExpression *computation = relation->columns[matched].computation;
        if (computation != NULL ? map_expression_reads(computation, index) : matched == index) {
            return true;
        }
    }
    return false;
}

/* Without an enforced key, rows that are equal in the matched columns must be interchangeable. */
static bool check_distinguishable(const PgRelation *relation, const MapExpression *computation, GError **error)
{
    for (guint i = 0; !computation->is_immutable && i < computation->inputs->len; i++) {
        const PgColumn *input = &relation->columns[index_at(computation->inputs, i)];
        if (input->is_skipped) {
            error_set(
                error, ERROR_PROBLEM,
                "%s: %s has no firm key, and the target keeps %s only through an expression that is not immutable",
                computation->mapped->place, relation->base.table->label, input->name);
            return error_hint(error, "keep that column too, give the table a key, or make the expression immutable, as "
                                     "by AT TIME ZONE 'UTC'");
        }
    }
    return true;
}

static bool covers_key(const PgRelation *relation, GError **error)
{
    const Pb__Table *table = relation->base.table;

    for (size_t i = 0; i < table->n_key; i++) {
        if (!is_covered(relation, table->key[i])) {
            error_set(error, ERROR_PROBLEM,
                      "%s: under this map, nothing in %s on the target stands for the key's column %s",
                      table->map[0]->place, table->label, relation->columns[table->key[i]].name);
            return error_hint(
                error, "keep that column as it is, or map it by an immutable expression that reads only the key");
        }
    }
    return true;
}

/* If several columns are computed from the key, those of one unique index are enough. `uniques` has a row for each
 * column of each such index. */
static void narrow_key(PgRelation *relation, const PGresult *uniques)
{
    g_autoptr(GArray) all = g_array_copy(relation->matched);

    for (int first = 0, end = 0; first < PQntuples(uniques); first = end) {
        g_array_set_size(relation->matched, 0);
        for (; end < PQntuples(uniques) && result_integer(uniques, end, 0) == result_integer(uniques, first, 0);
             end++) {
            for (guint i = 0; i < all->len; i++) {
                const bool is_it =
                    strcmp(relation->columns[index_at(all, i)].bare_name, PQgetvalue(uniques, end, 1)) == 0;
                g_array_append_vals(relation->matched, &g_array_index(all, uint32_t, i), is_it);
            }
        }
        relation->base.key_count = relation->matched->len;
        if (relation->base.key_count == (guint)(end - first) && covers_key(relation, NULL)) {
            return;
        }
    }
    g_array_append_vals(g_array_set_size(relation->matched, 0), all->data, all->len);
    relation->base.key_count = all->len;
}

/* A loose key is usable only if its NULLs are visible, and an expression may hide them. So a loose key is not used if
 * the map replaces one of its columns. */
static bool choose_matched(PgRelation *relation, const PGresult *uniques, GError **error)
{
    const Pb__Table *table = relation->base.table;
    const bool has_key = table_has_firm_key(table) || !lacks_key(relation);
    bool ok = true;

    g_array_set_size(relation->matched, 0);
    for (uint32_t i = 0; has_key && i < relation_width(relation); i++) {
        if (belongs_to_key(relation, i)) {
            g_array_append_val(relation->matched, i);
        }
    }
    relation->base.key_count = relation->matched->len;
    if (has_key && lacks_key(relation)) {
        narrow_key(relation, uniques);
    }
    for (uint32_t i = 0; !table_has_firm_key(table) && i < relation_width(relation); i++) {
        if (column_is_comparable(&relation->columns[i]) && !(has_key && belongs_to_key(relation, i))) {
            g_array_append_val(relation->matched, i);
        }
    }
    for (size_t i = 0; ok && !table_has_firm_key(table) && i < table->n_map; i++) {
        ok = check_distinguishable(relation, &relation->mapping->expressions[i], error);
    }
    return ok && (!has_key || covers_key(relation, error));
}

bool relation_map(Database *database, PgRelation *relation, GError **error)
{
    const Pb__Table *table = relation->base.table;
    g_autoptr(GHashTable) present = read_column_types(database, table, error);
    g_autoptr(GError) failure = NULL;

    if (present == NULL || g_hash_table_size(present) == 0) {
        return present != NULL;
    }
    g_autoptr(PGresult) uniques = database_query(
        database,
        "SELECT indexrelid, attname FROM pg_index JOIN pg_class c ON c.oid = indrelid JOIN pg_namespace n ON n.oid = "
        "relnamespace "
        "LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) "
        "WHERE nspname = $1 AND relname = $2 AND indisunique AND indpred IS NULL AND indexprs IS NULL ORDER BY NOT "
        "indisprimary, 1",
        PARAMETERS(table->schema, table->name), error);
    if (uniques == NULL) {
        return false;
    }
    relation->mapping = map_compile(database, table, present, &failure);
    for (uint32_t i = 0; relation->mapping != NULL && i < relation_width(relation); i++) {
        PgColumn *column = &relation->columns[i];
        if (i >= table->n_columns) {
            column->computation = &relation->mapping->expressions[i - table->n_columns];
        } else {
            column->is_skipped = table_mapped_column(table, column->bare_name) != NULL ||
                                 (!g_hash_table_contains(present, column->bare_name) && is_read(relation, i));
        }
    }
    if (error_is(failure, ERROR_RETRY)) {
        return error_pass(error, &failure);
    }
    if (relation->mapping == NULL || !choose_matched(relation, uniques, &failure)) {
        g_ptr_array_add(relation->mismatches, g_steal_pointer(&failure));
    }
    return true;
}
