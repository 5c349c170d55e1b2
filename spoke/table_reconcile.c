#include "spoke/table_reconcile.h"

#include "plan/spec.h"

#define CHANGED_DEFINITION "its definition or its mapping has changed, and its rows may have changed with it"

static bool describe_new_tables(TableStates *states, GError **error)
{
    const Pb__Plan *plan = states->cut->plan;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (size_t i = 0; i < plan->n_tables; i++) {
        if (!g_hash_table_contains(states->stored, plan->tables[i]->label) && plan->tables[i]->problem[0] == '\0') {
            g_ptr_array_add(tables, plan->tables[i]);
        }
    }
    return tables->len == 0 || table_states_describe_all(states, tables, DESCRIBE_OR_CREATABLE, error);
}

/* A table that is missing or empty stays unknown until it is loaded. */
static bool reconcile_new_table(TableStates *states, uint32_t index, GError **error)
{
    Target *target = states->target;
    const TargetTable *target_table = states->entries[index].target_table;
    bool has_rows = false;

    if (target_table == NULL) {
        return true;
    }
    if (target->options->load_policy != PB__LOAD_POLICY__NONE || !states->cut->follows_prepare) {
        return target_check_replaceable(target, target_table, error);
    }
    return target->driver->has_local_rows(target, target_table, &has_rows, error) &&
           (!has_rows ||
            (table_states_set(states, index, TABLE_LIVE, error) && target->driver->adopt(target, target_table, error)));
}

static bool has_stored_hashes(const Pb__Table *table, const StoredTable *stored)
{
    return stored != NULL && stored->column_hash == table->column_hash && stored->load_hash == table->load_hash;
}

bool reconcile_needs_only_rows(const TableStates *states, uint32_t index)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);

    return has_stored_hashes(table, stored) && stored->state == TABLE_NEEDS_LOAD;
}

static bool can_take_rule_change(const TableStates *states, const Pb__Table *table, const StoredTable *stored)
{
    return states->cut->purpose == PB__PURPOSE__RULE_CHANGE && table->is_in_snapshot && !table->change->needs_load &&
           table->change->definition == NULL && stored->state == TABLE_LIVE &&
           stored->rule_hash == table->former_rule_hash && has_stored_hashes(table, stored);
}

static bool alter_in_place(TableStates *states, uint32_t index, GError **error)
{
    bool needs_load = false;

    table_states_forget_description(states, index);
    if (!states->target->driver->alter(states->target, table_states_table(states, index), &needs_load, error)) {
        return false;
    }
    return needs_load ? table_states_request_load(states, index, CHANGED_DEFINITION, error)
                      : table_states_set(states, index, TABLE_LIVE, error);
}

bool reconcile_table(TableStates *states, uint32_t index, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);
    const bool has_problem = table->problem[0] != '\0';

    if (stored == NULL) {
        return has_problem || reconcile_new_table(states, index, error);
    }
    if (can_take_rule_change(states, table, stored)) {
        states->entries[index].has_rule_change = true;
        return true;
    }
    if (stored->state == TABLE_NEEDS_LOAD) {
        return true;
    }
    if (stored->state == TABLE_RETIRED || has_problem || stored->rule_hash != table->rule_hash) {
        return table_states_set(states, index, TABLE_NEEDS_LOAD, error);
    }
    if (table->change->needs_load || !has_stored_hashes(table, stored)) {
        return table_states_request_load(states, index, CHANGED_DEFINITION, error);
    }
    return table->change->definition == NULL || alter_in_place(states, index, error);
}

bool reconcile_cut(TableStates *states, GError **error)
{
    Target *target = states->target;
    g_autoptr(GPtrArray) unplanned = table_states_unplanned(states);
    bool ok = describe_new_tables(states, error);

    target->driver->state->expect_dependencies(target, states->cut->plan);
    for (guint i = 0; ok && i < unplanned->len; i++) {
        const char *label = unplanned->pdata[i];
        const StoredTable *stored = g_hash_table_lookup(states->stored, label);
        ok = stored->state == TABLE_RETIRED ||
             (target->driver->state->retire(target, label, error) &&
              (!stored->is_diverged || target->driver->state->mark_equal(target, label, error)));
    }
    for (uint32_t i = 0; ok && i < states->cut->plan->n_tables; i++) {
        ok = reconcile_table(states, i, error);
    }
    return ok;
}

bool reconcile_table_change(TableStates *states, uint32_t index, bool was_live, GError **error)
{
    Pb__Table *table = states->cut->plan->tables[index];
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);

    if (stored == NULL || stored->state != TABLE_LIVE) {
        return true;
    }
    table->rule_hash = stored->rule_hash;
    return was_live && stored->source_oid == table->oid && !table->change->needs_load &&
                   table->change->definition != NULL
               ? alter_in_place(states, index, error)
               : table_states_request_load(states, index, CHANGED_DEFINITION, error);
}

bool reconcile_passed_cut(const TableStates *states, bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(states->cut->plan);
    GHashTableIter each;
    const char *label = NULL;
    const StoredTable *stored = NULL;

    g_hash_table_iter_init(&each, states->stored);
    while (g_hash_table_iter_next(&each, (void **)&label, (void **)&stored)) {
        const Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER(stored->source_oid));
        if (stored->is_ours && stored->state == TABLE_LIVE && table != NULL &&
            (strcmp(table->label, label) != 0 || !has_stored_hashes(table, stored))) {
            *has_changed = true;
            if (!states->target->driver->state->request_load(states->target, label, error)) {
                return false;
            }
        }
    }
    return true;
}
