#include "target/postgres/table/describe.h"

#include "postgres/client/quote.h"
#include "target/postgres/table/column_match.h"
#include "target/postgres/table/column_match.sql.h"
#include "target/postgres/table/mapped_columns.h"
#include "target/postgres/table/privileges.h"
#include "target/postgres/table/relation.sql.h"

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
    HAS_COMPETING_INDEX,
    CONVERTS
};

static bool check_relation(const Database *database, const PgRelation *relation, const PGresult *facts, int row,
                           GError **error)
{
    const Pb__Table *table = relation->base.table;

    if (!relation->is_table) {
        error_set(error, ERROR_PROBLEM, "%s on the target is not a table", table->label);
        return error_hint(error, "drop or rename it there");
    }
    if (result_bool(facts, row, HAS_FOREIGN)) {
        error_set(error, ERROR_PROBLEM,
                  "%s on the target has a foreign partition, whose rows do not commit with the rest", table->label);
        return error_hint(error, "put an ordinary partition in its place");
    }
    if (relation->is_unlogged) {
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

static void read_relation(const Database *database, PgRelation *relation, const PGresult *facts, int row)
{
    const char kind = PQgetvalue(facts, row, KIND)[0];
    GError *mismatch = NULL;

    relation->oid = (uint32_t)result_integer(facts, row, OID);
    relation->is_table = kind == 'r' || kind == 'p';
    relation->is_unlogged = !PQgetisnull(facts, row, TO_LOG);
    relation->only = kind == 'r' ? "ONLY " : "";
    relation->base.has_key_index = !PQgetisnull(facts, row, KEY_INDEX);
    relation->key_index_is_unique = result_bool(facts, row, IS_UNIQUE);
    relation->has_competing_index = result_bool(facts, row, HAS_COMPETING_INDEX);
    relation->base.keeps_order = result_bool(facts, row, HAS_TRIGGERS);
    relation->is_referenced = result_bool(facts, row, IS_REFERENCED);
    if (!check_relation(database, relation, facts, row, &mismatch)) {
        g_ptr_array_insert(relation->mismatches, 0, mismatch);
    }
}

static PGresult *query_relations(Database *database, const GPtrArray *wanted, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) keys = array_new();
    const char *encoding = "";

    for (guint i = 0; i < wanted->len; i++) {
        PgRelation *relation = wanted->pdata[i];
        g_autoptr(GString) key = array_new();
        if (relation->base.table->n_map > 0 && !relation_map(database, relation, error)) {
            return NULL;
        }
        for (guint k = 0; k < relation->base.key_count; k++) {
            array_add(key, relation->columns[index_at(relation->matched, k)].bare_name);
        }
        array_add(schemas, relation->base.table->schema);
        array_add(names, relation->base.table->name);
        array_add(keys, key->str);
        encoding = relation->base.table->encoding;
    }
    return database_query_prepared(database, RELATION_SQL, PARAMETERS(schemas->str, names->str, keys->str, encoding),
                                   error);
}

/* Sets what the code above the driver reads, once the columns are matched. */
static void summarize(PgRelation *relation)
{
    TargetTable *base = &relation->base;

    base->rows_may_need_load = relation->object_columns->len > 0;
    base->checks_rows = base->rows_may_need_load || relation->limited->len > 0;
    base->may_have_lost_values = relation->is_unlogged || g_hash_table_size(relation->mismatch_columns) > 0;
    for (uint32_t i = 0; i < relation_width(relation); i++) {
        const PgColumn *column = &relation->columns[i];

        if (column->is_skipped && i < base->table->n_columns) {
            base->scans[i] = SCAN_SKIPPED;
        }
        if (column->computation != NULL) {
            g_ptr_array_add(base->map_inputs, column->computation->inputs);
        }
        if (column->computation != NULL && !column_is_comparable(column)) {
            g_ptr_array_add(base->uncompared, (void *)column->bare_name);
            base->has_uncompared_inputs |= column->computation->inputs->len > 0;
        }
    }
}

GPtrArray *relation_describe_all(Database *database, const GPtrArray *tables, GError **error)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    g_autoptr(GPtrArray) relations = g_ptr_array_new_with_free_func((GDestroyNotify)relation_free);
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) indexes = array_new();

    for (guint i = 0; i < tables->len; i++) {
        g_ptr_array_add(wanted, relation_new(tables->pdata[i]));
    }
    g_autoptr(PGresult) facts = query_relations(database, wanted, error);
    for (int row = 0; row < PQntuples(facts); row++) {
        PgRelation *relation = g_steal_pointer(&wanted->pdata[result_integer(facts, row, PLACE)]);
        read_relation(database, relation, facts, row);
        g_ptr_array_add(relations, relation);
        array_add_number(oids, relation->is_table ? relation->oid : 0);
        array_add_number(indexes, (guint64)result_integer(facts, row, KEY_INDEX));
    }
    if (relations->len == 0) {
        return facts != NULL ? g_steal_pointer(&relations) : NULL;
    }
    g_autoptr(PGresult) columns =
        database_query_prepared(database, COLUMN_MATCH_SQL, PARAMETERS(oids->str, indexes->str), error);
    int row = 0;
    for (guint i = 0; columns != NULL && i < relations->len; i++) {
        PgRelation *relation = relations->pdata[i];
        if (relation->is_table) {
            relation_match_columns(relation, columns, &row);
        }
        summarize(relation);
    }
    return columns != NULL ? g_steal_pointer(&relations) : NULL;
}

bool relation_check_all(Database *database, const GPtrArray *relations, GError **error)
{
    for (guint i = 0; i < relations->len; i++) {
        const PgRelation *relation = relations->pdata[i];
        if (relation->mismatches->len > 0) {
            return error_copy(error, relation->mismatches->pdata[0]);
        }
    }
    return relations->len == 0 || privileges_check_tables(database, relations, error);
}

bool relation_describe(Database *database, const Pb__Table *table, PgRelation **relation, GError **error)
{
    g_autoptr(GPtrArray) found = relation_describe_all(database, &(GPtrArray){(void **)&table, 1}, error);
    const bool fits = found != NULL && relation_check_all(database, found, error);

    *relation = fits && found->len > 0 ? g_ptr_array_steal_index(found, 0) : NULL;
    return fits;
}
