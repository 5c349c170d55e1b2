#include "capture/explain/given_row.h"

#include "base/text.h"
#include "capture/plan/table_resolver.h"
#include "plan/table.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"

/* `texts` takes over `text`, which is NULL for SQL's NULL. */
static Value keep_value(char *text, GPtrArray *texts)
{
    g_ptr_array_add(texts, text);
    return text != NULL ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.kind = VALUE_NULL};
}

Value *given_row_new_values(const Pb__Table *table)
{
    Value *values = g_new0(Value, table->n_columns + 1);

    for (size_t i = 0; i < table->n_columns; i++) {
        values[i] = (Value){.kind = VALUE_ABSENT};
    }
    return values;
}

void given_row_take_result(Value *values, const GArray *columns, const PGresult *result, int row, GPtrArray *texts)
{
    for (int i = 0; i < (int)columns->len; i++) {
        values[g_array_index(columns, uint32_t, i)] =
            keep_value(PQgetisnull(result, row, i) ? NULL : result_bytes(result, row, i), texts);
    }
}

static bool take_given(GivenRow *row, Database *database, const GivenValue *given, GError **error)
{
    const Pb__Table *table = row->table->table;

    for (size_t i = 0; i < table->n_columns; i++) {
        if (strcmp(table->columns[i]->name, given->column) != 0) {
            continue;
        }
        if (row->values[i].kind != VALUE_ABSENT) {
            return error_set(error, ERROR_CONFIG, "%s is given twice", given->column);
        }
        char *text =
            given->text != NULL ? resolver_canonical(database, table->columns[i]->type, given->text, error) : NULL;
        row->values[i] = keep_value(text, row->texts);
        return given->text == NULL || text != NULL || error_prefix(error, "the value of %s: ", given->column);
    }
    /* The column may be a generated one that is not logged. No rule can read that, so it is ignored. */
    return column_names_check(table, given->column, error) || error_prefix(error, "%s: ", table->label);
}

static char *name_columns(const Pb__Table *table, const uint32_t *columns, size_t count)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(names, table->columns[columns[i]]->name);
    }
    return text_list(names, G_MAXUINT);
}

static bool has_key(const GivenRow *row)
{
    const Pb__Table *table = row->table->table;
    bool has_all = table->n_key > 0;

    for (size_t i = 0; i < table->n_key; i++) {
        has_all = has_all && row->values[table->key[i]].kind != VALUE_ABSENT;
    }
    return has_all;
}

static bool report_missing(const Pb__Table *table, const GArray *missing, GError **error)
{
    g_autofree char *names = name_columns(table, (const uint32_t *)(void *)missing->data, missing->len);
    g_autofree char *key = name_columns(table, table->key, table->n_key);

    error_set(error, ERROR_CONFIG, "the rule of %s also needs %s", table->label, names);
    return table->n_key > 0
               ? error_hint(error, "give each as COLUMN=VALUE; or give the key (%s), to read them from the source", key)
               : error_hint(error, "give each as COLUMN=VALUE; the table has no key by which to find the row");
}

/* Adds a borrowed parameter for each value. */
static void append_key_test(GString *sql, const Pb__Table *table, const GArray *given, GPtrArray *parameters)
{
    g_string_append(sql, " WHERE true");
    for (guint i = 0; i < given->len; i++) {
        const GivenValue *value = &g_array_index(given, GivenValue, i);
        for (size_t k = 0; k < table->n_key; k++) {
            const Pb__Column *column = table->columns[table->key[k]];
            if (strcmp(column->name, value->column) != 0) {
                continue;
            }
            quote_identifier(g_string_append(sql, " AND "), column->name);
            if (value->text == NULL) {
                g_string_append(sql, " IS NULL");
            } else {
                g_ptr_array_add(parameters, value->text);
                g_string_append_printf(sql, " = $%u", parameters->len);
            }
        }
    }
}

void given_row_append_select(GString *sql, const Pb__Table *table, const GArray *columns)
{
    for (guint i = 0; i < columns->len; i++) {
        g_autofree char *name = quoted_identifier(table->columns[g_array_index(columns, uint32_t, i)]->name);
        g_string_append_printf(sql,
                               "%sCASE num_nulls(%s) WHEN 0 THEN convert_to(concat(%s), getdatabaseencoding()) END",
                               i > 0 ? ", " : "", name, name);
    }
    /* A child by inheritance is a table of its own. */
    const bool is_own_leaf = table->on_source->n_leaves == 1 && table->on_source->leaves[0]->oid == table->oid;
    quote_table(g_string_append(sql, is_own_leaf ? " FROM ONLY " : " FROM "), table->schema, table->name);
}

/* Returns at most two rows. */
static PGresult *select_by_key(Database *database, const Pb__Table *table, const GArray *given, const GArray *columns,
                               GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    g_autoptr(GPtrArray) parameters = g_ptr_array_new();

    given_row_append_select(sql, table, columns);
    append_key_test(sql, table, given, parameters);
    g_ptr_array_add(parameters, NULL);
    return database_query(database, g_string_append(sql, " LIMIT 2")->str, (const char *const *)parameters->pdata,
                          error);
}

static bool fetch(GivenRow *row, Database *database, const GArray *given, const GArray *missing, GError **error)
{
    const Pb__Table *table = row->table->table;
    g_autoptr(PGresult) result = select_by_key(database, table, given, missing, error);

    if (result != NULL && PQntuples(result) == 1) {
        given_row_take_result(row->values, missing, result, 0, row->texts);
        return true;
    }
    if (result == NULL) {
        error_prefix(error, "cannot read the row from %s: ", table->label);
    } else {
        error_set(error, ERROR_PROBLEM, "%s has %s with that key", table->label,
                  PQntuples(result) == 0 ? "no row" : "several rows");
    }
    g_autofree char *names = name_columns(table, (const uint32_t *)(void *)missing->data, missing->len);
    return error_hint(
        error, "to ask about any row, or which spokes still have this one, also give what the rule needs: %s", names);
}

/* A key may equal another text, as under a collation that ignores case. If the source cannot be read, the given text
 * is the best that is known. */
static void read_stored_key(GivenRow *row, Database *database, const GArray *given)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) result = select_by_key(database, row->table->table, given, row->sought, &failure);

    row->is_absent = result != NULL && PQntuples(result) == 0;
    if (result != NULL && PQntuples(result) == 1) {
        given_row_take_result(row->sought_values, row->sought, result, 0, row->texts);
    }
}

static void choose_sought(GivenRow *row, Database *database, const GArray *given)
{
    const Pb__Table *table = row->table->table;

    row->is_sought_by_key = has_key(row);
    for (uint32_t i = 0; i < table->n_columns; i++) {
        row->sought_values[i] = row->values[i];
        if (!row->is_sought_by_key && row->values[i].kind != VALUE_ABSENT &&
            !table_excludes(table, table->columns[i]->name)) {
            g_array_append_val(row->sought, i);
        }
    }
    if (row->is_sought_by_key) {
        g_array_append_vals(row->sought, table->key, (guint)table->n_key);
        read_stored_key(row, database, given);
    }
}

GivenRow *given_row_read(Database *database, const CatalogTable *table, const GArray *given, const GArray *needed,
                         GError **error)
{
    g_autoptr(GivenRow) row = g_new(GivenRow, 1);
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    *row = (GivenRow){table,
                      given_row_new_values(table->table),
                      g_new0(bool, table->table->n_columns + 1),
                      g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                      given_row_new_values(table->table),
                      .texts = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < given->len; i++) {
        if (!take_given(row, database, &g_array_index(given, GivenValue, i), error)) {
            return NULL;
        }
    }
    choose_sought(row, database, given);
    for (guint i = 0; i < needed->len; i++) {
        const uint32_t column = g_array_index(needed, uint32_t, i);
        row->is_fetched[column] = row->values[column].kind == VALUE_ABSENT;
        if (row->is_fetched[column]) {
            g_array_append_val(missing, column);
        }
    }
    const bool is_complete = missing->len == 0 || (has_key(row) ? fetch(row, database, given, missing, error)
                                                                : report_missing(table->table, missing, error));
    return is_complete ? g_steal_pointer(&row) : NULL;
}

void given_row_free(GivenRow *row)
{
    g_ptr_array_unref(row->texts);
    g_free(row->sought_values);
    g_array_unref(row->sought);
    g_free(row->is_fetched);
    g_free(row->values);
    g_free(row);
}
