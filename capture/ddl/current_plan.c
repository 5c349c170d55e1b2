#include "capture/ddl/current_plan.h"

#include "capture/ddl/enum_labels.h"
#include "capture/ddl/partial_change.h"
#include "capture/ddl/table_change.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/named_objects.h"
#include "capture/plan/plan_builder.h"
#include "capture/plan/table_hashes.h"
#include "plan/capture_config.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "plan/table_links.h"

/* Tables are known by their OIDs. */
struct CurrentPlan {
    GMutex lock; /* held for a change and for a copy */
    Pb__Cut *cut;
    GHashTable *change_lsns; /* for each table, the LSN of its last change */
    GHashTable *changed;     /* the tables that the open transaction has changed */
    GHashTable *relabelled;  /* those of them in which it has renamed a label */
    bool is_in_trail;        /* the trail's last cut has this plan, but for `changed` */
    bool is_copied;
    uint64_t cuts_taken;
};

CurrentPlan *current_plan_new(Pb__Cut *cut)
{
    CurrentPlan *current = g_new0(CurrentPlan, 1);

    g_mutex_init(&current->lock);
    current->cut = cut;
    current->change_lsns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    current->changed = g_hash_table_new(NULL, NULL);
    current->relabelled = g_hash_table_new(NULL, NULL);
    return current;
}

void current_plan_free(CurrentPlan *current)
{
    message_free(current->cut);
    g_hash_table_unref(current->change_lsns);
    g_hash_table_unref(current->changed);
    g_hash_table_unref(current->relabelled);
    g_mutex_clear(&current->lock);
    g_free(current);
}

const Pb__Cut *current_plan_cut(const CurrentPlan *current)
{
    return current->cut;
}

static bool is_replicated(const Pb__Table *table)
{
    return table->problem[0] == '\0' && !table->change->is_lost;
}

/* For DDL_TABLE and DDL_UNDESCRIBED. NULL if the table stays as it is. */
static Pb__Table *describe_again(CurrentPlan *current, Pb__Table *before, const DdlEvent *event)
{
    if (event->oid != before->oid && (event->kind == DDL_TABLE || table_find_leaf(before, event->oid) < 0)) {
        return NULL;
    }
    /* A description is made before its commit, so another change may commit first. That is left to the poll. */
    if (!is_replicated(before) || before->on_source->is_ahead ||
        !ddl_event_has_seen(event, before->on_source->changed_by_xid)) {
        before->on_source->changed_by_xid = event->xid;
        current->is_in_trail = current->is_copied = false;
        /* The statement may have renamed a column that must not be sent. */
        return is_replicated(before) && (before->routing->n_excluded > 0 || before->n_map > 0)
                   ? table_change_lose(before)
                   : NULL;
    }
    table_forget_change(before);
    g_autoptr(Pb__Table) table = table_change_from_event(current->cut->plan, before, event);
    Pb__TableDefinition *definition = g_steal_pointer(&table->change->definition);
    const bool is_same = message_equal(table, before);

    table->change->definition = definition;
    return is_same ? NULL : g_steal_pointer(&table);
}

/* Such a child may have been skipped or filtered under another entry. Only the poll can tell. */
static bool gains_guarded_child(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before)
{
    if (table->on_source->n_leaves <= before->on_source->n_leaves || !table_is_own_leaf(table)) {
        return false;
    }
    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        const uint32_t oid = plan->filter_guards[i]->oid;

        if (table_find_leaf(table, oid) >= 0 && table_find_leaf(before, oid) < 0) {
            return true;
        }
    }
    return false;
}

static void replace_table(CurrentPlan *current, uint32_t index, Pb__Table *table, uint64_t lsn)
{
    void *oid = GUINT_TO_POINTER(table->oid);

    if (table->change->renames_labels) {
        g_hash_table_add(current->relabelled, oid);
    }
    g_hash_table_add(current->changed, oid);
    g_hash_table_insert(current->change_lsns, oid, g_memdup2(&lsn, sizeof lsn));
    current->is_copied = false;
    message_free(current->cut->plan->tables[index]);
    current->cut->plan->tables[index] = table;
}

bool current_plan_apply_event(CurrentPlan *current, uint32_t index, const DdlEvent *event, uint64_t lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&current->lock);
    Pb__Plan *plan = current->cut->plan;
    Pb__Table *before = plan->tables[index];
    Pb__Table *table = NULL;

    if (event->kind == DDL_TABLE || event->kind == DDL_UNDESCRIBED) {
        table = describe_again(current, before, event);
    } else if (is_replicated(before)) {
        table = partial_change_from_event(plan, before, event);
    }
    if (table == NULL) {
        return false;
    }
    if (gains_guarded_child(plan, table, before)) {
        message_free(table);
        table = table_change_lose(before);
    }
    *(event->kind == DDL_LABELS ? &table->on_source->labels_changed_by_xid : &table->on_source->changed_by_xid) =
        event->xid;
    replace_table(current, index, table, lsn);
    return true;
}

void current_plan_change_columns(CurrentPlan *current, uint32_t index, Pb__Table *table, uint64_t lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&current->lock);

    replace_table(current, index, table, lsn);
}

/* Takes over the cut. */
static void set_cut(CurrentPlan *current, Pb__Cut *cut)
{
    message_free(current->cut);
    current->cut = cut;
    current->is_in_trail = true;
    current->is_copied = false;
}

bool current_plan_commit(CurrentPlan *current, uint64_t lsn)
{
    if (g_hash_table_size(current->changed) == 0) {
        return false;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&current->lock);
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->plan = g_steal_pointer(&current->cut->plan);
    cut->origin = g_steal_pointer(&current->cut->origin);
    cut->database = current->cut->database;
    cut->edit = current->is_in_trail ? MESSAGE_NEW(plan_edit) : NULL;
    for (uint32_t i = 0; i < cut->plan->n_tables; i++) {
        Pb__Table *table = cut->plan->tables[i];

        table_forget_change(table);
        if (g_hash_table_remove(current->relabelled, GUINT_TO_POINTER(table->oid))) {
            table->on_source->relabel_lsn = lsn;
        }
        if (g_hash_table_remove(current->changed, GUINT_TO_POINTER(table->oid)) && cut->edit != NULL) {
            MESSAGE_APPEND(cut->edit, changed, i);
        }
    }
    set_cut(current, cut);
    return true;
}

static bool have_same_rules(const Pb__Plan *one, const Pb__Plan *other)
{
    Pb__Plan plans[] = {*one, *other};

    for (Pb__Plan *plan = plans; plan < plans + G_N_ELEMENTS(plans); plan++) {
        plan->n_tables = plan->n_skipped_tables = plan->n_filter_guards = plan->n_dependencies = plan->n_named_objects =
            0;
    }
    return message_equal(&plans[0], &plans[1]);
}

GArray *current_plan_find_column_changes(const CurrentPlan *current, const Pb__Cut *cut)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(ColumnsInCut));
    const Pb__Plan *plan = current->cut != NULL ? current->cut->plan : NULL;

    if (plan == NULL || plan->log_oid != 0 || !have_same_rules(plan, cut->plan)) {
        return changes;
    }
    g_autoptr(GHashTable) later = tables_by_oid(cut->plan);
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        const Pb__Table *before = plan->tables[i];
        const Pb__Table *table = g_hash_table_lookup(later, GUINT_TO_POINTER(before->oid));

        if (table != NULL && table->column_hash != before->column_hash && is_replicated(table) &&
            is_replicated(before)) {
            g_array_append_vals(changes, &(ColumnsInCut){i, table->column_hash}, 1);
        }
    }
    return changes;
}

/* For a table from the catalog, which no event has described. */
static Pb__LoadReason find_unlogged_change(const Pb__Table *table, const Pb__Table *before)
{
    /* ALTER TYPE ... USING can change every value and leave the columns as they were. It shows as new files together
     * with new catalog rows. TRUNCATE and VACUUM FULL seldom make new catalog rows, and then cost a needless load. */
    if (table->on_source->files != before->on_source->files &&
        table->on_source->attributes != before->on_source->attributes) {
        return PB__LOAD_REASON__REWRITTEN;
    }
    return enum_labels_are_kept(table, before, LABELS_NEVER_RENAMED) ? PB__LOAD_REASON__NO_LOAD
                                                                     : PB__LOAD_REASON__LABEL_RENAMED;
}

void current_plan_take_cut(CurrentPlan *current, Pb__Cut *cut, uint64_t read_lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&current->lock);
    Pb__Plan *last = current->cut != NULL ? current->cut->plan : NULL;
    g_autoptr(GHashTable) earlier = tables_by_oid(last);
    /* Under another spec or other constants, the rule of a table from an event might not compile. */
    const bool has_same_rules = last != NULL && have_same_rules(last, cut->plan);

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        Pb__Table *table = cut->plan->tables[i];
        const Pb__Table *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER(table->oid));
        const uint64_t *change_lsn = g_hash_table_lookup(current->change_lsns, GUINT_TO_POINTER(table->oid));
        const bool is_stale = before != NULL && change_lsn != NULL && *change_lsn >= read_lsn;
        const bool has_other_names = named_objects_have_changed(last, cut->plan, table->oid);

        if (is_stale && !has_other_names && has_same_rules && table->problem[0] == '\0' &&
            strcmp(before->label, table->label) == 0 && tables_have_same_links(before, table)) {
            message_free(table);
            cut->plan->tables[i] = message_copy(before);
            table_forget_change(cut->plan->tables[i]);
        } else if (before != NULL) {
            table->change->needs_load = has_other_names           ? PB__LOAD_REASON__OBJECT_RENAMED
                                        : before->change->is_lost ? PB__LOAD_REASON__CHANGE_NOT_DESCRIBED
                                        : is_stale                ? PB__LOAD_REASON__CHANGED_WHILE_READ
                                                                  : find_unlogged_change(table, before);
            plan_builder_copy_ddl_state(table->on_source, before->on_source);
            /* Its definition could not be read. With the old hash, the next poll tries again. */
            if (table->change->definition == NULL && !table->change->needs_load &&
                table_differs_only_in_structure(table, before)) {
                table->structure = before->structure;
            }
        }
    }
    cut->edit = last != NULL && current->is_in_trail ? plan_edit_between(last, cut->plan) : NULL;
    current->cuts_taken++;
    set_cut(current, cut);
}

Pb__Plan *current_plan_copy(CurrentPlan *current, uint64_t cuts)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&current->lock);

    if (current->cut == NULL || current->is_copied || current->cuts_taken < cuts) {
        return NULL;
    }
    current->is_copied = true;
    return message_copy(current->cut->plan);
}
