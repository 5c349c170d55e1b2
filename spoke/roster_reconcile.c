/* Decides what a new description means for each table: it stays live, is altered, shifts, awaits a load or is refused.
 */
#include "spoke/roster.h"

#include "base/log.h"
#include "postgres/definition_adapt.h"
#include "postgres/definition_fit.h"
#include "postgres/needs.h"
#include "postgres/type_layouts.h"
#include "proto/message.h"
#include "proto/spec.h"
#include "spoke/generation.h"
#include "spoke/occupancy.h"
#include "spoke/owners.h"
#include "spoke/reshaper.h"
#include "spoke/rights.h"

static bool has_rows(const Roster *roster, const Target *target, bool *answer, GError **error)
{
    Database *database = pipeline_drain(roster->ledger->pipeline, error);

    return (database != NULL && occupancy_check(database, target, answer, error)) ||
           error_prefix(error, "reading %s on the target: ", target->table->label);
}

bool roster_check_replaceable(Roster *roster, uint32_t index, const Target *target, GError **error)
{
    bool is_occupied = false;

    if (roster->entries[index].state != TABLE_UNCLAIMED || roster->policy == PB__LOAD_POLICY__REPLACE) {
        return true;
    }
    const bool asked = has_rows(roster, target, &is_occupied, error);
    if (!is_occupied) {
        return asked;
    }
    error_set(error, ERROR_PROBLEM, "%s on the target has rows that trailhub did not put there", target->table->label);
    if (roster->policy == PB__LOAD_POLICY__NONE) {
        return error_hint(error,
                          "`load: none` holds only for the spokes and tables of the first start, since the changes "
                          "since `prepare` are not at hand for others; set `load: replace`, or empty the table");
    }
    return error_hint(error,
                      "set `load: replace` on spoke %s to load it afresh, or `load: none` if it already matches the "
                      "source as of `prepare`; then: trailhub reload",
                      roster->ledger->spoke);
}

/* A load compares the types with the source's definitions. A table that is taken as it is gets none. */
static bool check_layouts(const Roster *roster, const Target *target, GError **error)
{
    const Pb__Table *table = target->table;
    g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < table->n_columns; i++) {
        g_array_append_val(types, target->columns[i].type_oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(roster->ledger->database, types, error);
    for (size_t i = 0; layouts != NULL && i < table->n_columns; i++) {
        const char *own = g_hash_table_lookup(layouts, GUINT_TO_POINTER(target->columns[i].type_oid));
        if (own != NULL && strcmp(own, table->columns[i]->layout) != 0) {
            error_set(error, ERROR_PROBLEM, "the column %s of %s holds (%s) on the target, and (%s) on the source",
                      target->columns[i].name, table->label, own, table->columns[i]->layout);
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

    for (size_t i = 0; sound && i < table->definition->n_needs; i++) {
        const Pb__Need *wanted = table->definition->needs[i];
        const Pb__Need *own = strcmp(wanted->label, "money") == 0 ? definition_find_namesake(used, wanted) : NULL;
        sound = own == NULL || definition_check_fit(wanted, own, 0, error);
    }
    return sound;
}

/* What else a load would compare. Only a table with generated columns or money comes with its definition. */
static bool check_computed(const Roster *roster, const Pb__Table *table, GError **error)
{
    Database *database = roster->ledger->database;

    return table->definition == NULL ||
           (check_money(database, table, error) && generation_check(database, table, table->definition, error));
}

static bool is_new(const Roster *roster, const Pb__Table *table)
{
    return !g_hash_table_contains(roster->stored, table->label) && table->problem[0] == '\0';
}

/* Describes the tables that the ledger does not know, and sees that the missing ones may be created. */
static bool describe_new_tables(Roster *roster, GError **error)
{
    const Pb__Plan *plan = roster->cut->plan;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GHashTable) schemas = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < plan->n_tables; i++) {
        if (is_new(roster, plan->tables[i])) {
            g_ptr_array_add(tables, plan->tables[i]);
        }
    }
    bool sound = tables->len == 0 || roster_describe(roster, tables, error);
    for (size_t i = 0; sound && i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        if (roster->entries[i].target == NULL && is_new(roster, table) && g_hash_table_add(schemas, table->schema)) {
            sound = rights_check_schema(roster->ledger->database, table->schema, error);
        }
    }
    return sound;
}

/* A table that is missing or empty stays unclaimed until it is loaded. */
static bool meet_table(Roster *roster, uint32_t index, GError **error)
{
    const Target *target = roster->entries[index].target;
    bool is_occupied = false;

    if (target == NULL) {
        return true;
    }
    if (roster->policy != PB__LOAD_POLICY__NONE || !roster->cut->follows_prepare) {
        return roster_check_replaceable(roster, index, target, error);
    }
    return has_rows(roster, target, &is_occupied, error) &&
           (!is_occupied || (check_layouts(roster, target, error) && check_computed(roster, target->table, error) &&
                             roster_set_state(roster, index, TABLE_LIVE, error) &&
                             reshaper_adopt(roster->ledger, target->table, error)));
}

static bool is_as_stored(const Pb__Table *table, const LedgerTable *stored)
{
    return stored != NULL && stored->shape == table->shape && stored->lineage == table->lineage;
}

bool roster_lacks_only_rows(const Roster *roster, uint32_t index)
{
    const Pb__Table *table = roster_table(roster, index);
    const LedgerTable *stored = g_hash_table_lookup(roster->stored, table->label);

    return is_as_stored(table, stored) && stored->state == TABLE_AWAITING;
}

static bool can_shift(const Roster *roster, const Pb__Table *table, const LedgerTable *stored)
{
    return roster->cut->purpose == PB__PURPOSE__SHIFT && table->is_in_snapshot && !table->needs_load &&
           table->definition == NULL && stored->state == TABLE_LIVE && stored->rule_hash == table->former_rule_hash &&
           is_as_stored(table, stored);
}

static bool await_load(Roster *roster, uint32_t index, GError **error)
{
    log_info(roster->ledger->who,
             "loads %s afresh: its definition or its mapping has changed, and its rows may have with it",
             roster_table(roster, index)->label);
    return roster_set_state(roster, index, TABLE_AWAITING, error);
}

bool roster_check_owner(const Roster *roster, uint32_t index, GError **error)
{
    const Pb__Table *table = roster_table(roster, index);

    return roster->ledger->checked_owners == NULL ||
           (pipeline_drain(roster->ledger->pipeline, error) != NULL &&
            owners_check_named(roster->ledger->database, table->schema, table->name, error));
}

static bool alter_in_place(Roster *roster, uint32_t index, GError **error)
{
    const Pb__Table *table = roster_table(roster, index);
    bool needs_load = false;
    uint32_t last_before = 0;
    uint32_t last_after = 0;

    g_clear_pointer(&roster->entries[index].target, target_free);
    if (!roster_check_owner(roster, index, error) ||
        !generation_find_last_dependent(roster->ledger, table, &last_before, error) ||
        !reshaper_amend(roster->ledger, table, &needs_load, error) ||
        !generation_find_last_dependent(roster->ledger, table, &last_after, error)) {
        return false;
    }
    /* A virtual column comes without a rewrite, but only a load compares what it depends on. */
    return needs_load || last_after > last_before ? await_load(roster, index, error)
                                                  : roster_set_state(roster, index, TABLE_LIVE, error);
}

static bool reconcile_table(Roster *roster, uint32_t index, GError **error)
{
    const Pb__Table *table = roster_table(roster, index);
    const LedgerTable *stored = g_hash_table_lookup(roster->stored, table->label);
    const bool has_problem = table->problem[0] != '\0';

    if (stored == NULL) {
        return has_problem || meet_table(roster, index, error);
    }
    if (can_shift(roster, table, stored)) {
        roster->entries[index].is_shifting = true;
        return true;
    }
    if (stored->state == TABLE_RETIRED ||
        (stored->state == TABLE_LIVE && (has_problem || stored->rule_hash != table->rule_hash))) {
        return roster_set_state(roster, index, TABLE_AWAITING, error);
    }
    if (stored->state == TABLE_LIVE && (table->needs_load || !is_as_stored(table, stored))) {
        return await_load(roster, index, error);
    }
    return stored->state != TABLE_LIVE || table->definition == NULL || alter_in_place(roster, index, error);
}

bool roster_reconcile(Roster *roster, GError **error)
{
    g_autoptr(GPtrArray) unplanned = roster_unplanned(roster);
    bool sound = describe_new_tables(roster, error);

    ledger_expect_dependencies(roster->ledger, roster->cut->plan);
    for (guint i = 0; sound && i < unplanned->len; i++) {
        const LedgerTable *stored = g_hash_table_lookup(roster->stored, unplanned->pdata[i]);
        sound = stored->state == TABLE_RETIRED ||
                (ledger_retire(roster->ledger, unplanned->pdata[i], error) &&
                 (!stored->is_diverged || ledger_settle(roster->ledger, unplanned->pdata[i], error)));
    }
    for (uint32_t i = 0; sound && i < roster->cut->plan->n_tables; i++) {
        sound = reconcile_table(roster, i, error);
    }
    return sound;
}

bool roster_amend(Roster *roster, uint32_t index, bool was_live, GError **error)
{
    const Pb__Table *table = roster_table(roster, index);
    const LedgerTable *stored = g_hash_table_lookup(roster->stored, table->label);

    if (stored == NULL || stored->state != TABLE_LIVE) {
        return true;
    }
    roster->cut->plan->tables[index]->rule_hash = stored->rule_hash;
    return was_live && stored->source_oid == table->oid && !table->needs_load && table->definition != NULL
               ? alter_in_place(roster, index, error)
               : await_load(roster, index, error);
}

bool roster_distrust(const Roster *roster, bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(roster->cut->plan);
    GHashTableIter each;
    const char *label = NULL;
    const LedgerTable *stored = NULL;

    g_hash_table_iter_init(&each, roster->stored);
    while (g_hash_table_iter_next(&each, (void **)&label, (void **)&stored)) {
        const Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER(stored->source_oid));
        if (stored->is_ours && stored->state == TABLE_LIVE && table != NULL &&
            (strcmp(table->label, label) != 0 || !is_as_stored(table, stored))) {
            *has_changed = true;
            if (!ledger_await(roster->ledger, label, error)) {
                return false;
            }
        }
    }
    return true;
}
