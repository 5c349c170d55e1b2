#include "capture/stream/relation_check.h"

#include "capture/ddl/column_change.h"

/* A table may be altered again between reading it and checking a relation against it. */
enum {
    MOST_CHANGES = 5
};

static const Pb__Plan *plan_of(const RelationCheck *check)
{
    return current_plan_cut(check->current)->plan;
}

/* Leaves `*table` NULL unless its rows can stay. A table with many leaves is not read again for each of them. */
static bool read_change(const RelationCheck *check, uint32_t index, Pb__Table **table, GError **error)
{
    const Pb__Table *before = plan_of(check)->tables[index];

    if (g_hash_table_contains(check->refused, GUINT_TO_POINTER(before->oid))) {
        return true;
    }
    Database *database = catalog_probe_connect(check->probe, error);
    if (database == NULL || !column_change_read(database, plan_of(check), before, table, error)) {
        return false;
    }
    if (*table == NULL) {
        g_hash_table_add(check->refused, GUINT_TO_POINTER(before->oid));
    }
    return true;
}

/* Sets `*table` if the relation's table must first become that. It does not if `table` is NULL. */
static bool check_relation(const RelationCheck *check, Relation *relation, const ProbedChange *change,
                           Pb__Table **table, GError **error)
{
    ProbeAnswer answer = {.reason = relation->mismatch};

    if (!catalog_probe_ask(check->probe, change, &answer, error)) {
        return false;
    }
    relation->mismatch = answer.reason;
    if (answer.layout != NULL) {
        relation_set_layout(relation, answer.layout);
    }
    return !answer.is_table_outdated || table == NULL || read_change(check, relation->index, table, error);
}

Relation *relation_check_find(const RelationCheck *check, uint32_t oid, uint32_t xid, GError **error)
{
    Relation *first = relations_find(check->relations, oid, error);
    int changes = 0;

    for (Relation *relation = first; relation != NULL && relation->table != NULL && !relation->is_checked;) {
        const ProbedChange change = {plan_of(check), relation->table, oid, xid, relation->columns};
        const uint32_t index = relation->index;
        Pb__Table *table = NULL;

        if (!check_relation(check, relation, &change, changes < MOST_CHANGES ? &table : NULL, error)) {
            return NULL;
        }
        if (table == NULL) {
            relation->is_checked = true;
            relation = relation->next;
            continue;
        }
        changes++;
        current_plan_change_columns(check->current, index, table, 0);
        relation = first =
            check->changed(check->context, index, error) ? relations_find(check->relations, oid, error) : NULL;
    }
    return first;
}

bool relation_check_cut(const RelationCheck *check, const Pb__Cut *cut, uint64_t read_lsn, GError **error)
{
    g_autoptr(GArray) changes = current_plan_find_column_changes(check->current, cut);

    for (guint i = 0; i < changes->len; i++) {
        const ColumnsInCut *found = &g_array_index(changes, ColumnsInCut, i);
        Pb__Table *table = NULL;

        if (!read_change(check, found->index, &table, error)) {
            return false;
        }
        if (table == NULL) {
            continue;
        }
        /* If it was altered again since the cut was made, it keeps the later columns. Only a snapshot needs its own. */
        const bool is_later = table->column_hash != found->column_hash && read_lsn != UINT64_MAX;
        current_plan_change_columns(check->current, found->index, table, is_later ? read_lsn : 0);
        if (!check->changed(check->context, found->index, error)) {
            return false;
        }
    }
    return true;
}
