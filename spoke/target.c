#include "spoke/target.h"

#include "postgres/quote.h"
#include "proto/record.h"
#include "proto/type_oids.h"
#include "spoke/rights.h"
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
    IS_IDENTITY,
    PLACE,
    EQUALITY,
    NOT_BEFORE,
    ORDERING
};

void target_free(Target *target)
{
    for (size_t i = 0; i < target->table->n_columns; i++) {
        g_free(target->columns[i].name);
        g_free(target->columns[i].loose_type);
        g_free(target->columns[i].exact_type);
        g_free(target->columns[i].equality);
        g_free(target->columns[i].not_before);
        g_free(target->columns[i].ordering);
    }
    g_array_unref(target->written);
    g_array_unref(target->identity);
    g_array_unref(target->limited);
    g_ptr_array_unref(target->own_columns);
    g_free(target->encoding);
    g_free(target->columns);
    g_free(target->name);
    g_free(target);
}

static bool is_integer(uint32_t type)
{
    return type == OID_INT2 || type == OID_INT4 || type == OID_INT8;
}

static int numeric_scale(int32_t typmod)
{
    return (((typmod - 4) & 0x7FF) ^ 0x400) - 0x400;
}

/* Whether the target's type either keeps a value as it is or refuses it, given target_check_row(). */
static bool type_fits(const Pb__Column *source, const PGresult *columns, int row)
{
    const uint32_t from = source->base_type_oid;
    const uint32_t to = (uint32_t)result_integer(columns, row, BASE_OID);
    const int32_t typmod = (int32_t)result_integer(columns, row, TYPMOD);
    const bool is_same = from == to && to < FIRST_USER_OID;

    if (strcmp(source->base_type, PQgetvalue(columns, row, EXACT_TYPE)) == 0 || to == OID_TEXT || to == OID_VARCHAR ||
        (is_same && typmod < 0) || (is_integer(from) && is_integer(to)) || (from == OID_FLOAT4 && to == OID_FLOAT8)) {
        return true;
    }
    if (to == OID_NUMERIC) {
        return is_integer(from)
                   ? typmod < 0 || numeric_scale(typmod) >= 0
                   : is_same && source->base_typmod >= 0 && numeric_scale(typmod) >= numeric_scale(source->base_typmod);
    }
    return is_same && (to == OID_TIMESTAMP || to == OID_TIMESTAMPTZ) &&
           typmod >= (source->base_typmod < 0 ? 6 : source->base_typmod);
}

static uint32_t count_characters(const Value *value, const char *encoding)
{
    const int number = pg_char_to_encoding(encoding);
    uint32_t count = 0;

    for (uint32_t at = 0; at < value->length; at += (uint32_t)PQmblen(value->text + at, number)) {
        count++;
    }
    return count;
}

bool target_check_row(const Target *target, const Value *row, GError **error)
{
    for (guint i = 0; i < target->limited->len; i++) {
        const TargetColumn *column = &target->columns[index_at(target->limited, i)];
        const Value *value = &row[index_at(target->limited, i)];
        if (value->length > column->length_limit && value->text[value->length - 1] == ' ' &&
            count_characters(value, target->table->encoding) > column->length_limit) {
            error_set(error, ERROR_CONFLICT, "a value is too long for the column %s of %s, which is %s on the target",
                      column->name, target->table->label, column->exact_type);
            return error_hint(error, "widen that column");
        }
    }
    return true;
}

static void read_column(TargetColumn *column, const PGresult *columns, int row)
{
    const uint32_t type = (uint32_t)result_integer(columns, row, BASE_OID);

    /* The cast from text to regclass is not its input function, and refuses some of what that reads. */
    column->loose_type = type == OID_REGCLASS ? g_strdup("bpchar::regclass") : result_copy(columns, row, LOOSE_TYPE);
    column->type_oid = type;
    column->exact_type = result_copy(columns, row, EXACT_TYPE);
    column->equality = PQgetisnull(columns, row, EQUALITY) ? NULL : result_copy(columns, row, EQUALITY);
    column->not_before = result_copy(columns, row, NOT_BEFORE);
    column->ordering = result_copy(columns, row, ORDERING);
    column->is_identity = result_bool(columns, row, IS_IDENTITY);
    column->is_domain = result_bool(columns, row, IS_DOMAIN);
    column->has_array_type = result_bool(columns, row, HAS_ARRAY_TYPE);
    column->is_generated = result_bool(columns, row, IS_GENERATED);
    column->is_integer = is_integer(type);
    column->is_cheap_to_compare = column->is_integer || type == OID_TEXT || type == OID_VARCHAR || type == OID_UUID ||
                                  type == OID_DATE || type == OID_TIMESTAMP || type == OID_TIMESTAMPTZ ||
                                  type == OID_NUMERIC;
}

/* Takes the column out of `rows`. -1 if the target has none of that name. */
static int take_row(GHashTable *rows, const char *name)
{
    const int row = GPOINTER_TO_INT(g_hash_table_lookup(rows, name)) - 1;

    g_hash_table_remove(rows, name);
    return row;
}

static char *quoted(const char *name)
{
    GString *text = g_string_new(NULL);

    quote_identifier(text, name);
    return g_string_free(text, FALSE);
}

static bool match_column(Target *target, uint32_t index, const PGresult *columns, GHashTable *rows, GError **error)
{
    const Pb__Column *source = target->table->columns[index];
    const char *label = target->table->label;
    const int row = take_row(rows, source->name);
    TargetColumn *column = &target->columns[index];

    column->name = quoted(source->name);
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
    if (result_integer(columns, row, BASE_OID) == OID_VARCHAR && result_integer(columns, row, TYPMOD) >= 0 &&
        strcmp(source->base_type, column->exact_type) != 0) {
        column->length_limit = (uint32_t)result_integer(columns, row, TYPMOD) - 4;
        g_array_append_val(target->limited, index);
    }
    if (column->equality != NULL) {
        g_array_index(target->identity, uint32_t, result_integer(columns, row, PLACE)) = index;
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
        const int row = take_row(rows, table->unsent[i]);
        if (row >= 0 && !result_bool(columns, row, IS_GENERATED)) {
            error_set(error, ERROR_PROBLEM,
                      "the source does not log its generated column %s of %s, and the target does not generate it",
                      table->unsent[i], table->label);
            return error_hint(error, "on the target, drop that column, or add it again with the source's expression");
        }
    }
    for (int row = 0; row < PQntuples(columns); row++) {
        if (g_hash_table_contains(rows, PQgetvalue(columns, row, NAME)) && !result_bool(columns, row, IS_GENERATED)) {
            g_ptr_array_add(target->own_columns, quoted(PQgetvalue(columns, row, NAME)));
        }
    }
    return true;
}

static Target *target_new(const Pb__Table *table)
{
    Target *target = g_new0(Target, 1);
    GString *name = g_string_new(NULL);
    GString *encoding = g_string_new(NULL);

    quote_table(name, table->schema, table->name);
    quote_literal(encoding, table->encoding);
    target->encoding = g_string_free(encoding, FALSE);
    target->own_columns = g_ptr_array_new_with_free_func(g_free);
    target->table = table;
    target->name = g_string_free(name, FALSE);
    target->columns = g_new0(TargetColumn, table->n_columns);
    target->written = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->identity = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->limited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(target->identity, table->key, (guint)table->n_key);
    for (uint32_t i = 0; !table_has_firm_key(table) && i < table->n_columns; i++) {
        if (!table_has_in_key(table, i)) {
            g_array_append_val(target->identity, i);
        }
    }
    return target;
}

bool target_describe(Database *database, const Pb__Table *table, Target **target, GError **error)
{
    enum {
        OID,
        KIND,
        IS_LOGGED,
        HAS_TRIGGERS,
        IS_REFERENCED,
        KEY_INDEX,
        IS_UNIQUE,
        HAS_RIVAL,
        CONVERTS
    };
    g_autoptr(GString) key = array_new();

    for (size_t i = 0; i < table->n_key; i++) {
        array_add(key, table->columns[table->key[i]]->name);
    }
    g_autoptr(PGresult) facts = database_query(
        database, TARGET_TABLE_SQL, PARAMETERS(table->schema, table->name, key->str, table->encoding), error);
    if (facts == NULL || PQntuples(facts) == 0) {
        return facts != NULL;
    }
    const char kind = PQgetvalue(facts, 0, KIND)[0];
    if (kind != 'r' && kind != 'p') {
        error_set(error, ERROR_PROBLEM, "%s on the target is not a table", table->label);
        return error_hint(error, "drop or rename it there");
    }
    if (!result_bool(facts, 0, IS_LOGGED)) {
        error_set(error, ERROR_PROBLEM,
                  "%s on the target, or a partition of it, is unlogged or foreign, and could lose rows that trailhub "
                  "takes to be there",
                  table->label);
        return error_hint(error, "ALTER TABLE ... SET LOGGED");
    }
    if (!result_bool(facts, 0, CONVERTS)) {
        error_set(error, ERROR_PROBLEM, "PostgreSQL cannot convert the source's encoding %s to the target's %s",
                  table->encoding, database_encoding(database));
        return error_hint(error, "create the target's database with ENCODING 'UTF8'");
    }
    g_autoptr(Target) found = target_new(table);
    found->key_index_is_unique = result_bool(facts, 0, IS_UNIQUE);
    found->has_rival_index = result_bool(facts, 0, HAS_RIVAL);
    found->only = kind == 'r' ? "ONLY " : "";
    found->keeps_order = result_bool(facts, 0, HAS_TRIGGERS);
    found->is_referenced = result_bool(facts, 0, IS_REFERENCED);
    found->has_key_index = !PQgetisnull(facts, 0, KEY_INDEX);
    g_autoptr(PGresult) columns = database_query(
        database, TARGET_COLUMNS_SQL,
        PARAMETERS(PQgetvalue(facts, 0, OID), found->has_key_index ? PQgetvalue(facts, 0, KEY_INDEX) : "0"), error);
    *target = columns != NULL && match_columns(found, columns, error) &&
                      rights_check_table(database, found, PQgetvalue(facts, 0, OID), error)
                  ? g_steal_pointer(&found)
                  : NULL;
    return *target != NULL;
}
