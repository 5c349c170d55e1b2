/* Decides what a new description means for each table: it stays live, is altered, shifts, awaits a load or is refused.
 */
#include "spoke/table_states.h"

#include "base/log.h"
#include "plan/spec.h"
#include "postgres/catalog/type_layouts.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/alter_table.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/table/local_rows.h"
#include "target/postgres/table/privileges.h"

static bool has_rows(const TableStates *states, const PgRelation *relation, bool *answer, GError **error)
{
    Database *database = pipeline_drain(states->target->pipeline, error);

    return (database != NULL && occupancy_check(database, relation, answer, error)) ||
           error_prefix(error, "reading %s on the target: ", relation->table->label);
}

bool table_states_check_replaceable(TableStates *states, uint32_t index, const PgRelation *relation, GError **error)
{
    bool is_occupied = false;

    if (states->entries[index].state != TABLE_UNKNOWN || states->policy == PB__LOAD_POLICY__REPLACE) {
        return true;
    }
    const bool asked = has_rows(states, relation, &is_occupied, error);
    if (!is_occupied) {
        return asked;
    }
    error_set(error, ERROR_PROBLEM, "%s on the target has rows that trailhub did not put there",
              relation->table->label);
    if (states->policy == PB__LOAD_POLICY__NONE) {
        return error_hint(error,
                          "`load: none` holds only for the spokes and tables of the first start, since the changes "
                          "since `prepare` are not at hand for others; set `load: replace`, or empty the table");
    }
    return error_hint(error,
                      "set `load: replace` on spoke %s to load it afresh, or `load: none` if it already matches the "
                      "source as of `prepare`; then: trailhub reload",
                      states->target->spoke);
}

/* A load compares the types with the source's definitions. A table that is taken as it is gets none. */
static bool check_layouts(const TableStates *states, const PgRelation *relation, GError **error)
{
    const Pb__Table *table = relation->table;
    g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < table->n_columns; i++) {
        g_array_append_val(types, relation->columns[i].type_oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(states->target->database, types, error);
    for (size_t i = 0; layouts != NULL && i < table->n_columns; i++) {
        const char *own = g_hash_table_lookup(layouts, GUINT_TO_POINTER(relation->columns[i].type_oid));
        if (own != NULL && strcmp(own, table->columns[i]->layout) != 0) {
            error_set(error, ERROR_PROBLEM, "the column %s of %s holds (%s) on the target, and (%s) on the source",
                      relation->columns[i].name, table->label, own, table->columns[i]->layout);
            return error_hint(
                error, "give its type the source's attributes, in their order; `load: replace` also allows wider ones");
        }
    }
    return layouts != NULL;
}

static bool check_money(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) used = definition_read_needs(database, table->label, error);
    bool sound = used != NULL;

    for (size_t i = 0; sound && i < table->change->definition->n_needs; i++) {
        const Pb__Need *wanted = table->change->definition->needs[i];
        const Pb__Need *own = strcmp(wanted->label, "money") == 0 ? definition_find_same_name(used, wanted) : NULL;
        sound = own == NULL || user_type_check_fit(wanted, own, 0, error);
    }
    return sound;
}

/* What else a load would compare. Only a table with generated columns or money comes with its definition. */
static bool check_computed(const TableStates *states, const Pb__Table *table, GError **error)
{
    Database *database = states->target->database;

    return table->change->definition == NULL ||
           (check_money(database, table, error) && generation_check(database, table, table->change->definition, error));
}

static bool is_new(const TableStates *states, const Pb__Table *table)
{
    return !g_hash_table_contains(states->stored, table->label) && table->problem[0] == '\0';
}

/* Describes the tables that the ledger does not know, and sees that the missing ones may be created. */
static bool describe_new_tables(TableStates *states, GError **error)
{
    const Pb__Plan *plan = states->cut->plan;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GHashTable) schemas = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < plan->n_tables; i++) {
        if (is_new(states, plan->tables[i])) {
            g_ptr_array_add(tables, plan->tables[i]);
        }
    }
    bool sound = tables->len == 0 || table_states_describe(states, tables, error);
    for (size_t i = 0; sound && i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        if (states->entries[i].relation == NULL && is_new(states, table) && g_hash_table_add(schemas, table->schema)) {
            sound = rights_check_schema(states->target->database, table->schema, error);
        }
    }
    return sound;
}

/* A table that is missing or empty stays unclaimed until it is loaded. */
static bool meet_table(TableStates *states, uint32_t index, GError **error)
{
    const PgRelation *relation = states->entries[index].relation;
    bool is_occupied = false;

    if (relation == NULL) {
        return true;
    }
    if (states->policy != PB__LOAD_POLICY__NONE || !states->cut->follows_prepare) {
        return table_states_check_replaceable(states, index, relation, error);
    }
    return has_rows(states, relation, &is_occupied, error) &&
           (!is_occupied || (check_layouts(states, relation, error) && check_computed(states, relation->table, error) &&
                             table_states_set_state(states, index, TABLE_LIVE, error) &&
                             reshaper_adopt(states->target, relation->table, error)));
}

static bool is_as_stored(const Pb__Table *table, const StoredTable *stored)
{
    return stored != NULL && stored->column_hash == table->column_hash && stored->load_hash == table->load_hash;
}

bool table_states_lacks_only_rows(const TableStates *states, uint32_t index)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);

    return is_as_stored(table, stored) && stored->state == TABLE_NEEDS_LOAD;
}

static bool can_shift(const TableStates *states, const Pb__Table *table, const StoredTable *stored)
{
    return states->cut->purpose == PB__PURPOSE__RULE_CHANGE && table->is_in_snapshot && !table->change->needs_load &&
           table->change->definition == NULL && stored->state == TABLE_LIVE &&
           stored->rule_hash == table->former_rule_hash && is_as_stored(table, stored);
}

static bool await_load(TableStates *states, uint32_t index, GError **error)
{
    log_info(states->target->who,
             "loads %s afresh: its definition or its mapping has changed, and its rows may have with it",
             table_states_table(states, index)->label);
    return table_states_set_state(states, index, TABLE_NEEDS_LOAD, error);
}

bool table_states_check_owner(const TableStates *states, uint32_t index, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);

    return states->target->checked_owners == NULL ||
           (pipeline_drain(states->target->pipeline, error) != NULL &&
            owners_check_named(states->target->database, table->schema, table->name, error));
}

static bool alter_in_place(TableStates *states, uint32_t index, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    bool needs_load = false;
    uint32_t last_before = 0;
    uint32_t last_after = 0;

    g_clear_pointer(&states->entries[index].relation, relation_free);
    if (!table_states_check_owner(states, index, error) ||
        !generation_find_last_dependent(states->target, table, &last_before, error) ||
        !reshaper_amend(states->target, table, &needs_load, error) ||
        !generation_find_last_dependent(states->target, table, &last_after, error)) {
        return false;
    }
    /* A virtual column comes without a rewrite, but only a load compares what it depends on. */
    return needs_load || last_after > last_before ? await_load(states, index, error)
                                                  : table_states_set_state(states, index, TABLE_LIVE, error);
}

static bool reconcile_table(TableStates *states, uint32_t index, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);
    const bool has_problem = table->problem[0] != '\0';

    if (stored == NULL) {
        return has_problem || meet_table(states, index, error);
    }
    if (can_shift(states, table, stored)) {
        states->entries[index].is_shifting = true;
        return true;
    }
    if (stored->state == TABLE_RETIRED ||
        (stored->state == TABLE_LIVE && (has_problem || stored->rule_hash != table->rule_hash))) {
        return table_states_set_state(states, index, TABLE_NEEDS_LOAD, error);
    }
    if (stored->state == TABLE_LIVE && (table->change->needs_load || !is_as_stored(table, stored))) {
        return await_load(states, index, error);
    }
    return stored->state != TABLE_LIVE || table->change->definition == NULL || alter_in_place(states, index, error);
}

bool table_states_reconcile(TableStates *states, GError **error)
{
    g_autoptr(GPtrArray) unplanned = table_states_unplanned(states);
    bool sound = describe_new_tables(states, error);

    dependency_hashes_expect(states->target, states->cut->plan);
    for (guint i = 0; sound && i < unplanned->len; i++) {
        const StoredTable *stored = g_hash_table_lookup(states->stored, unplanned->pdata[i]);
        sound = stored->state == TABLE_RETIRED ||
                (stored_table_retire(states->target, unplanned->pdata[i], error) &&
                 (!stored->is_diverged || stored_table_mark_equal(states->target, unplanned->pdata[i], error)));
    }
    for (uint32_t i = 0; sound && i < states->cut->plan->n_tables; i++) {
        sound = reconcile_table(states, i, error);
    }
    return sound;
}

bool table_states_amend(TableStates *states, uint32_t index, bool was_live, GError **error)
{
    const Pb__Table *table = table_states_table(states, index);
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);

    if (stored == NULL || stored->state != TABLE_LIVE) {
        return true;
    }
    states->cut->plan->tables[index]->rule_hash = stored->rule_hash;
    return was_live && stored->source_oid == table->oid && !table->change->needs_load &&
                   table->change->definition != NULL
               ? alter_in_place(states, index, error)
               : await_load(states, index, error);
}

bool table_states_distrust(const TableStates *states, bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(states->cut->plan);
    GHashTableIter each;
    const char *label = NULL;
    const StoredTable *stored = NULL;

    g_hash_table_iter_init(&each, states->stored);
    while (g_hash_table_iter_next(&each, (void **)&label, (void **)&stored)) {
        const Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER(stored->source_oid));
        if (stored->is_ours && stored->state == TABLE_LIVE && table != NULL &&
            (strcmp(table->label, label) != 0 || !is_as_stored(table, stored))) {
            *has_changed = true;
            if (!stored_table_request_load(states->target, label, error)) {
                return false;
            }
        }
    }
    return true;
}
