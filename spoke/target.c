#include "spoke/target.h"

#include "postgres/quote.h"
#include "proto/record.h"
#include "spoke/rights.h"
#include "spoke/target_columns.sql.h"
#include "spoke/target_map.h"
#include "spoke/target_match.h"
#include "spoke/target_table.sql.h"

enum {
    PLACE,
    OID,
    KIND,
    HAS_FOREIGN,
    TO_LOG,
    HAS_TRIGGERS,
    RULE,
    IS_REFERENCED,
    KEY_INDEX,
    IS_UNIQUE,
    HAS_RIVAL,
    CONVERTS
};

void target_free(Target *target)
{
    for (size_t i = 0; i < target_width(target); i++) {
        g_free(target->columns[i].name);
        g_free(target->columns[i].loose_type);
        g_free(target->columns[i].exact_type);
        g_free(target->columns[i].equality);
        g_free(target->columns[i].not_before);
        g_free(target->columns[i].ordering);
    }
    g_array_unref(target->written);
    g_array_unref(target->identity);
    g_array_unref(target->matched);
    g_clear_pointer(&target->mapping, mapping_free);
    g_array_unref(target->limited);
    g_array_unref(target->naming);
    g_ptr_array_unref(target->own_columns);
    g_ptr_array_unref(target->unfilled);
    g_ptr_array_unref(target->misfits);
    g_hash_table_unref(target->misfit_columns);
    g_free(target->encoding);
    g_free(target->columns);
    g_free(target->name);
    g_free(target);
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

static Target *target_new(const Pb__Table *table)
{
    Target *target = g_new0(Target, 1);
    GString *name = g_string_new(NULL);
    GString *encoding = g_string_new(NULL);

    quote_table(name, table->schema, table->name);
    quote_literal(encoding, table->encoding);
    target->encoding = g_string_free(encoding, FALSE);
    target->own_columns = g_ptr_array_new_with_free_func(g_free);
    target->unfilled = g_ptr_array_new_with_free_func(g_free);
    target->misfits = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    target->misfit_columns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    target->table = table;
    target->name = g_string_free(name, FALSE);
    target->columns = g_new0(TargetColumn, target_width(target));
    for (size_t i = 0; i < target_width(target); i++) {
        TargetColumn *column = &target->columns[i];
        column->bare_name = i < table->n_columns ? table->columns[i]->name : table->map[i - table->n_columns]->column;
        column->name = quoted_identifier(column->bare_name);
    }
    target->written = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->identity = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->limited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    target->naming = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(target->identity, table->key, (guint)table->n_key);
    for (uint32_t i = 0; !table_has_firm_key(table) && i < table->n_columns; i++) {
        if (!table_has_in_key(table, i)) {
            g_array_append_val(target->identity, i);
        }
    }
    target->matched = g_array_copy(target->identity);
    target->key_count = (guint)table->n_key;
    return target;
}

char *target_key_list(const Target *target)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < target->key_count; i++) {
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", target->columns[index_at(target->matched, i)].name);
    }
    return g_string_free(list, FALSE);
}

static bool check_relation(const Database *database, const Target *target, const PGresult *facts, int row,
                           GError **error)
{
    const Pb__Table *table = target->table;

    if (!target->is_table) {
        error_set(error, ERROR_PROBLEM, "%s on the target is not a table", table->label);
        return error_hint(error, "drop or rename it there");
    }
    if (result_bool(facts, row, HAS_FOREIGN)) {
        error_set(error, ERROR_PROBLEM,
                  "%s on the target has a foreign partition, whose rows do not commit with the rest", table->label);
        return error_hint(error, "put an ordinary partition in its place");
    }
    if (target->is_unlogged) {
        error_set(error, ERROR_PROBLEM,
                  "%s on the target, or a partition of it, is unlogged, and would lose its rows in a crash",
                  table->label);
        return error_hint(error, "on the target: %s", PQgetvalue(facts, row, TO_LOG));
    }
    if (!PQgetisnull(facts, row, RULE)) {
        error_set(error, ERROR_PROBLEM, "the rule %s of %s on the target fires for replicas, and could divert changes",
                  PQgetvalue(facts, row, RULE), table->label);
        return error_hint(error, "have it fire only for others; on the target: ALTER TABLE %s ENABLE RULE %s",
                          table->label, PQgetvalue(facts, row, RULE));
    }
    if (!result_bool(facts, row, CONVERTS)) {
        error_set(error, ERROR_PROBLEM, "PostgreSQL cannot convert the source's encoding %s to the target's %s",
                  table->encoding, database_encoding(database));
        return error_hint(error, "create the target's database with ENCODING 'UTF8'");
    }
    return true;
}

static Target *read_relation(const Database *database, Target *target, const PGresult *facts, int row)
{
    const char kind = PQgetvalue(facts, row, KIND)[0];
    GError *misfit = NULL;

    target->oid = (uint32_t)result_integer(facts, row, OID);
    target->is_table = kind == 'r' || kind == 'p';
    target->is_unlogged = !PQgetisnull(facts, row, TO_LOG);
    target->only = kind == 'r' ? "ONLY " : "";
    target->has_key_index = !PQgetisnull(facts, row, KEY_INDEX);
    target->key_index_is_unique = result_bool(facts, row, IS_UNIQUE);
    target->has_rival_index = result_bool(facts, row, HAS_RIVAL);
    target->keeps_order = result_bool(facts, row, HAS_TRIGGERS);
    target->is_referenced = result_bool(facts, row, IS_REFERENCED);
    if (!check_relation(database, target, facts, row, &misfit)) {
        g_ptr_array_insert(target->misfits, 0, misfit);
    }
    return target;
}

static PGresult *query_relations(Database *database, const GPtrArray *wanted, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) keys = array_new();
    const char *encoding = "";

    for (guint i = 0; i < wanted->len; i++) {
        Target *target = wanted->pdata[i];
        g_autoptr(GString) key = array_new();
        if (target->table->n_map > 0 && !target_map(database, target, error)) {
            return NULL;
        }
        for (guint k = 0; k < target->key_count; k++) {
            array_add(key, target->columns[index_at(target->matched, k)].bare_name);
        }
        array_add(schemas, target->table->schema);
        array_add(names, target->table->name);
        array_add(keys, key->str);
        encoding = target->table->encoding;
    }
    return database_query_often(database, TARGET_TABLE_SQL, PARAMETERS(schemas->str, names->str, keys->str, encoding),
                                error);
}

static void free_unless_taken(void *target)
{
    if (target != NULL) {
        target_free(target);
    }
}

GPtrArray *target_survey(Database *database, const Pb__Table *const *tables, size_t count, GError **error)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func(free_unless_taken);
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) indexes = array_new();

    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(wanted, target_new(tables[i]));
    }
    g_autoptr(PGresult) facts = query_relations(database, wanted, error);
    for (int row = 0; row < PQntuples(facts); row++) {
        Target *target =
            read_relation(database, g_steal_pointer(&wanted->pdata[result_integer(facts, row, PLACE)]), facts, row);
        g_ptr_array_add(targets, target);
        array_add_number(oids, target->is_table ? target->oid : 0);
        array_add_number(indexes, (guint64)result_integer(facts, row, KEY_INDEX));
    }
    if (targets->len == 0) {
        return facts != NULL ? g_steal_pointer(&targets) : NULL;
    }
    g_autoptr(PGresult) columns =
        database_query_often(database, TARGET_COLUMNS_SQL, PARAMETERS(oids->str, indexes->str), error);
    int row = 0;
    for (guint i = 0; columns != NULL && i < targets->len; i++) {
        Target *target = targets->pdata[i];
        if (target->is_table) {
            target_match_columns(target, columns, &row);
        }
    }
    return columns != NULL ? g_steal_pointer(&targets) : NULL;
}

bool target_check_all(Database *database, const GPtrArray *targets, GError **error)
{
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        if (target->misfits->len > 0) {
            return error_copy(error, target->misfits->pdata[0]);
        }
    }
    return targets->len == 0 || rights_check_tables(database, targets, error);
}

bool target_describe(Database *database, const Pb__Table *table, Target **target, GError **error)
{
    g_autoptr(GPtrArray) found = target_survey(database, &table, 1, error);
    const bool fits = found != NULL && target_check_all(database, found, error);

    *target = fits && found->len > 0 ? g_ptr_array_steal_index(found, 0) : NULL;
    return fits;
}
