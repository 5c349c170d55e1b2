#include "spoke/target.h"

#include "postgres/quote.h"
#include "postgres/type_oids.h"
#include "spoke/target_columns.sql.h"
#include "spoke/target_table.sql.h"

enum {
    NAME,
    TYPE,
    LOOSE_TYPE,
    EXACT_TYPE,
    BASE_OID,
    TYPMOD,
    IS_DOMAIN,
    HAS_ARRAY_TYPE,
    IS_GENERATED,
    EQUALITY
};

void target_free(Target *target)
{
    for (size_t i = 0; i < target->table->n_columns; i++) {
        g_free(target->columns[i].name);
        g_free(target->columns[i].loose_type);
        g_free(target->columns[i].exact_type);
        g_free(target->columns[i].equality);
    }
    g_array_unref(target->written);
    g_array_unref(target->identity);
    g_free(target->columns);
    g_free(target->name);
    g_free(target);
}

static bool is_integer(uint32_t type)
{
    return type == TYPE_INT2 || type == TYPE_INT4 || type == TYPE_INT8;
}

static int numeric_scale(int32_t typmod)
{
    return (((typmod - 4) & 0x7FF) ^ 0x400) - 0x400;
}

/* Whether the target's type either keeps a value as it is or refuses it. One that could round it does not fit. */
static bool type_fits(const Pb__Column *source, const PGresult *columns, int row)
{
    const uint32_t from = source->base_type_oid;
    const uint32_t to = (uint32_t)result_integer(columns, row, BASE_OID);
    const int32_t typmod = (int32_t)result_integer(columns, row, TYPMOD);

    if (strcmp(source->type, PQgetvalue(columns, row, TYPE)) == 0 ||
        strcmp(source->type, PQgetvalue(columns, row, EXACT_TYPE)) == 0 || to == TYPE_TEXT ||
        (to == TYPE_VARCHAR && typmod < 0) || (from == to && typmod < 0) || (is_integer(from) && is_integer(to)) ||
        (from == TYPE_FLOAT4 && to == TYPE_FLOAT8)) {
        return true;
    }
    if (to == TYPE_NUMERIC) {
        return is_integer(from)
                   ? typmod < 0 || numeric_scale(typmod) >= 0
                   : from == to && source->typmod >= 0 && numeric_scale(typmod) >= numeric_scale(source->typmod);
    }
    if (to == TYPE_VARCHAR) {
        return from == TYPE_VARCHAR || from == TYPE_TEXT;
    }
    return from == to && (to == TYPE_TIMESTAMP || to == TYPE_TIMESTAMPTZ) &&
           typmod >= (source->typmod < 0 ? 6 : source->typmod);
}

static void read_column(TargetColumn *column, const PGresult *columns, int row)
{
    const uint32_t type = (uint32_t)result_integer(columns, row, BASE_OID);

    column->loose_type = result_copy(columns, row, LOOSE_TYPE);
    column->exact_type = result_copy(columns, row, EXACT_TYPE);
    column->equality = PQgetisnull(columns, row, EQUALITY) ? NULL : result_copy(columns, row, EQUALITY);
    column->is_domain = result_bool(columns, row, IS_DOMAIN);
    column->has_array_type = result_bool(columns, row, HAS_ARRAY_TYPE);
    column->is_generated = result_bool(columns, row, IS_GENERATED);
    column->is_integer = is_integer(type);
    column->is_cheap_to_compare = column->is_integer || type == TYPE_TEXT || type == TYPE_VARCHAR ||
                                  type == TYPE_UUID || type == TYPE_DATE || type == TYPE_TIMESTAMP ||
                                  type == TYPE_TIMESTAMPTZ || type == TYPE_NUMERIC;
}

/* -1 if the target has no such column. */
static int row_of(GHashTable *rows, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(rows, name)) - 1;
}

static bool match_column(Target *target, uint32_t index, const PGresult *columns, GHashTable *rows, GError **error)
{
    const Pb__Column *source = target->table->columns[index];
    const char *label = target->table->label;
    const int row = row_of(rows, source->name);
    TargetColumn *column = &target->columns[index];
    GString *name = g_string_new(NULL);

    quote_identifier(name, source->name);
    column->name = g_string_free(name, FALSE);
    if (row < 0) {
        error_set(error, ERROR_PROBLEM, "%s on the target has no column %s", label, column->name);
        return error_hint(error, "on the target: ALTER TABLE %s ADD COLUMN %s %s", label, column->name, source->type);
    }
    if (!type_fits(source, columns, row)) {
        error_set(error, ERROR_PROBLEM,
                  "the column %s of %s is %s on the target, which may not hold the source's %s exactly", column->name,
                  label, PQgetvalue(columns, row, TYPE), source->type);
        return error_hint(error, "on the target: ALTER TABLE %s ALTER COLUMN %s TYPE %s", label, column->name,
                          source->type);
    }
    read_column(column, columns, row);
    if (column->is_generated && !source->is_generated) {
        error_set(error, ERROR_PROBLEM, "the column %s of %s is generated on the target, but not on the source",
                  column->name, label);
        return error_hint(error, "on the target: ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION", label, column->name);
    }
    if (!column->is_generated) {
        g_array_append_val(target->written, index);
    }
    return true;
}

static bool match_columns(Target *target, const PGresult *columns, GError **error)
{
    const Pb__Table *table = target->table;
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);

    for (int row = 0; row < PQntuples(columns); row++) {
        g_hash_table_insert(rows, PQgetvalue(columns, row, NAME), GINT_TO_POINTER(row + 1));
    }
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (!match_column(target, i, columns, rows, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        const int row = row_of(rows, table->unsent[i]);
        if (row >= 0 && !result_bool(columns, row, IS_GENERATED)) {
            error_set(error, ERROR_PROBLEM,
                      "the source does not log its generated column %s of %s, and the target does not generate it",
                      table->unsent[i], table->label);
            return error_hint(error, "on the target, drop that column, or add it again with the source's expression");
        }
    }
    return true;
}

static Target *target_new(const Pb__Table *table)
{
    Target *target = g_new0(Target, 1);
    GString *name = g_string_new(NULL);

    quote_table(name, table->schema, table->name);
    target->table = table;
    target->name = g_string_free(name, FALSE);
    target->columns = g_new0(TargetColumn, table->n_columns);
    target->written = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->identity = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(target->identity, table->key, (guint)table->n_key);
    for (uint32_t i = 0; table->n_key == 0 && i < table->n_columns; i++) {
        g_array_append_val(target->identity, i);
    }
    return target;
}

bool target_describe(Database *database, const Pb__Table *table, Target **target, GError **error)
{
    enum {
        OID,
        KIND,
        HAS_TRIGGERS,
        IS_REFERENCED,
        KEY_INDEX
    };
    g_autoptr(GString) key = array_new();

    for (size_t i = 0; i < table->n_key; i++) {
        array_add(key, table->columns[table->key[i]]->name);
    }
    g_autoptr(PGresult) facts =
        database_query(database, TARGET_TABLE_SQL, PARAMETERS(table->schema, table->name, key->str), error);
    if (facts == NULL || PQntuples(facts) == 0) {
        return facts != NULL;
    }
    const char kind = PQgetvalue(facts, 0, KIND)[0];
    if (kind != 'r' && kind != 'p') {
        error_set(error, ERROR_PROBLEM, "%s on the target is not a table", table->label);
        return error_hint(error, "drop or rename it there");
    }
    g_autoptr(Target) found = target_new(table);
    found->only = kind == 'r' ? "ONLY " : "";
    found->keeps_order = result_bool(facts, 0, HAS_TRIGGERS);
    found->is_referenced = result_bool(facts, 0, IS_REFERENCED);
    found->has_key_index = !PQgetisnull(facts, 0, KEY_INDEX);
    g_autoptr(PGresult) columns = database_query(
        database, TARGET_COLUMNS_SQL,
        PARAMETERS(PQgetvalue(facts, 0, OID), found->has_key_index ? PQgetvalue(facts, 0, KEY_INDEX) : "0"), error);
    *target = columns != NULL && match_columns(found, columns, error) ? g_steal_pointer(&found) : NULL;
    return *target != NULL;
}
