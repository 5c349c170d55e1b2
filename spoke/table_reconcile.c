#include "spoke/table_reconcile.h"

#include "plan/capture_config.h"
#include "plan/load_reason.h"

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

static bool has_stored_hashes(const Pb__Table *table, const StoredTableState *stored)
{
    return stored != NULL && stored->column_hash == table->column_hash && stored->load_hash == table->load_hash;
}

bool reconcile_needs_only_rows(const TableStates *states, uint32_t index)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTableState *stored = g_hash_table_lookup(states->stored, table->label);

    return has_stored_hashes(table, stored) && stored->state == TABLE_NEEDS_LOAD;
}

static bool can_take_rule_change(const TableStates *states, const Pb__Table *table, const StoredTableState *stored)
{
    return states->cut->purpose == PB__PURPOSE__RULE_CHANGE && table->is_in_snapshot && !table->change->needs_load &&
           table->change->definition == NULL && stored->state == TABLE_LIVE &&
           stored->rule_hash == table->former_rule_hash && has_stored_hashes(table, stored);
}

static bool request_load(TableStates *states, uint32_t index, Pb__LoadReason reason, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    const Pb__TableChange *change = table->change;
    const StoredTableState *stored = g_hash_table_lookup(states->stored, table->label);
    /* With other columns, most rows differ anyway. A map that is gone may have left values that nothing compares. */
    const bool replaces_rows = reason == PB__LOAD_REASON__LOAD_HASH_CHANGED ||
                               (stored->source_oid == table->oid && stored->column_hash != table->column_hash);
    g_autofree char *text = load_reason_describe(reason, reason == change->needs_load ? change->load_anchor : NULL);

    return table_states_request_load(states, index, text, error) &&
           (!replaces_rows || table_states_replace_rows(states, index, error));
}

/* For a table that is live or retired. NO_LOAD if its rows can stay. */
static Pb__LoadReason find_load_reason(const Pb__Table *table, const StoredTableState *stored)
{
    const Pb__LoadReason given = table->change->needs_load;

    if (table->problem[0] != '\0') {
        return PB__LOAD_REASON__NOT_REPLICABLE;
    }
    if (stored->state == TABLE_RETIRED) {
        return PB__LOAD_REASON__CONFIGURED_AGAIN;
    }
    /* If the hub lacks rows, that may only be the result of a change that shows below. */
    if (given != PB__LOAD_REASON__NO_LOAD && given != PB__LOAD_REASON__ROWS_NOT_STORED &&
        given != PB__LOAD_REASON__ANCHOR_NOT_STORED) {
        return given;
    }
    if (!has_stored_hashes(table, stored)) {
        return stored->source_oid != table->oid            ? PB__LOAD_REASON__TABLE_REPLACED
               : stored->column_hash != table->column_hash ? PB__LOAD_REASON__COLUMNS_CHANGED
                                                           : PB__LOAD_REASON__LOAD_HASH_CHANGED;
    }
    return stored->rule_hash != table->rule_hash ? PB__LOAD_REASON__RULE_CHANGED : given;
}

static bool alter_in_place(TableStates *states, uint32_t index, GError **error)
{
    bool needs_load = false;

    table_states_forget_description(states, index);
    if (!states->target->driver->alter(states->target, table_states_table(states, index), &needs_load, error)) {
        return false;
    }
    return needs_load ? request_load(states, index, PB__LOAD_REASON__CANNOT_ALTER, error)
                      : table_states_set(states, index, TABLE_LIVE, error);
}

bool reconcile_table(TableStates *states, uint32_t index, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTableState *stored = g_hash_table_lookup(states->stored, table->label);

    if (stored == NULL) {
        return table->problem[0] != '\0' || reconcile_new_table(states, index, error);
    }
    if (can_take_rule_change(states, table, stored)) {
        states->entries[index].has_rule_change = true;
        return true;
    }
    if (stored->state == TABLE_NEEDS_LOAD) {
        return true;
    }
    const Pb__LoadReason reason = find_load_reason(table, stored);
    if (reason != PB__LOAD_REASON__NO_LOAD) {
        return request_load(states, index, reason, error);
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
        const StoredTableState *stored = g_hash_table_lookup(states->stored, label);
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
    const StoredTableState *stored = g_hash_table_lookup(states->stored, table->label);

    if (stored == NULL || stored->state != TABLE_LIVE) {
        return true;
    }
    table->rule_hash = stored->rule_hash;
    if (table->change->needs_load != PB__LOAD_REASON__NO_LOAD) {
        return request_load(states, index, table->change->needs_load, error);
    }
    if (stored->source_oid != table->oid) {
        return request_load(states, index, PB__LOAD_REASON__TABLE_REPLACED, error);
    }
    return was_live && table->change->definition != NULL
               ? alter_in_place(states, index, error)
               : request_load(states, index, PB__LOAD_REASON__CANNOT_ALTER, error);
}

bool reconcile_passed_cut(const TableStates *states, bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(states->cut->plan);
    GHashTableIter each;
    const char *label = NULL;
    const StoredTableState *stored = NULL;

    g_hash_table_iter_init(&each, states->stored);
    while (g_hash_table_iter_next(&each, (void **)&label, (void **)&stored)) {
        const Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER(stored->source_oid));
        if (stored->is_ours && stored->state == TABLE_LIVE && table != NULL &&
            (strcmp(table->label, label) != 0 || !has_stored_hashes(table, stored))) {
            *has_changed = true;
            load_reason_log(states->target->who, label, PB__LOAD_REASON__MISSED_CHANGE, NULL);
            if (!states->target->driver->state->request_load(states->target, label, error)) {
                return false;
            }
        }
    }
    return true;
}
