#include "plan/partial_cut.h"

#include "proto/message.h"

void table_forget_change(Pb__Table *table)
{
    const bool is_lost = table->change->is_lost;

    message_free(table->change);
    table->change = MESSAGE_NEW(table_change);
    table->change->is_lost = is_lost;
    table->change->needs_load = is_lost ? PB__LOAD_REASON__CHANGE_NOT_DESCRIBED : PB__LOAD_REASON__NO_LOAD;
    message_clear_texts(&table->appended, &table->n_appended);
    table->is_in_snapshot = false;
    table->former_rule_hash = 0;
}

static bool differ_only_in_tables(const Pb__Plan *one, const Pb__Plan *other)
{
    Pb__Plan left = *one;
    Pb__Plan right = *other;

    left.n_tables = right.n_tables = 0;
    return message_equal(&left, &right);
}

/* How many tables lie between the index `from` and the table with that OID; SIZE_MAX if it does not come. */
static size_t distance_to(const Pb__Plan *plan, size_t from, uint32_t oid)
{
    for (size_t i = from; i < plan->n_tables; i++) {
        if (plan->tables[i]->oid == oid) {
            return i - from;
        }
    }
    return SIZE_MAX;
}

Pb__PlanEdit *plan_edit_between(Pb__Plan *before, const Pb__Plan *after)
{
    if (!differ_only_in_tables(before, after)) {
        return NULL;
    }
    Pb__PlanEdit *edit = MESSAGE_NEW(plan_edit);

    for (uint32_t old = 0, new = 0; old < before->n_tables || new < after->n_tables;) {
        const size_t removals = new < after->n_tables ? distance_to(before, old, after->tables[new]->oid) : SIZE_MAX;

        if (removals == 0) {
            table_forget_change(before->tables[old]);
            if (!message_equal(before->tables[old], after->tables[new])) {
                MESSAGE_APPEND(edit, changed, new);
            }
            old++;
            new ++;
        } else if (old < before->n_tables && removals <= distance_to(after, new, before->tables[old]->oid)) {
            /* Where a table has moved, this is the shorter way to bring both lists into step again. */
            MESSAGE_APPEND(edit, removed, old);
            old++;
        } else {
            MESSAGE_APPEND(edit, inserted, new);
            MESSAGE_APPEND(edit, changed, new);
            new ++;
        }
    }
    return edit;
}

Pb__Cut *cut_copy_changes(const Pb__Cut *cut)
{
    Pb__Cut head = *cut;

    if (cut->edit == NULL) {
        return message_copy(cut);
    }
    head.plan = NULL;
    Pb__Cut *copy = message_copy(&head);
    copy->plan = MESSAGE_NEW(plan);
    for (size_t i = 0; i < cut->edit->n_changed; i++) {
        MESSAGE_APPEND(copy->plan, tables, (Pb__Table *)message_copy(cut->plan->tables[cut->edit->changed[i]]));
    }
    return copy;
}

/* The tables of `plan` that stay, at their new indexes, with NULL for each inserted one. NULL if an index is wrong. */
static GPtrArray *arrange_tables(const Pb__Plan *plan, const Pb__PlanEdit *edit)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_sized_new((guint)(plan->n_tables + edit->n_inserted));
    size_t removed = 0;
    size_t inserted = 0;

    for (size_t old = 0; old <= plan->n_tables; old++) {
        for (; inserted < edit->n_inserted && edit->inserted[inserted] == tables->len; inserted++) {
            g_ptr_array_add(tables, NULL);
        }
        if (old < plan->n_tables && removed < edit->n_removed && edit->removed[removed] == old) {
            removed++;
        } else if (old < plan->n_tables) {
            g_ptr_array_add(tables, plan->tables[old]);
        }
    }
    return removed == edit->n_removed && inserted == edit->n_inserted ? g_steal_pointer(&tables) : NULL;
}

/* Whether the cut has each inserted table, and replaces other tables only by their own later versions. */
static bool changes_fit(const GPtrArray *arranged, const Pb__Cut *partial)
{
    const Pb__PlanEdit *edit = partial->edit;
    size_t inserted = 0;

    if (edit->n_changed != partial->plan->n_tables) {
        return false;
    }
    for (size_t i = 0; i < edit->n_changed; i++) {
        if (edit->changed[i] >= arranged->len || (i > 0 && edit->changed[i] <= edit->changed[i - 1])) {
            return false;
        }
        const Pb__Table *replaced = arranged->pdata[edit->changed[i]];
        if (replaced != NULL && replaced->oid != partial->plan->tables[i]->oid) {
            return false;
        }
        inserted += replaced == NULL;
    }
    return inserted == edit->n_inserted;
}

/* Moves the tables of `partial` into `plan`. */
static bool edit_plan(Pb__Plan *plan, Pb__Cut *partial)
{
    const Pb__PlanEdit *edit = partial->edit;
    g_autoptr(GPtrArray) tables = arrange_tables(plan, edit);

    if (tables == NULL || !changes_fit(tables, partial)) {
        return false;
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        table_forget_change(plan->tables[i]);
    }
    for (size_t i = 0; i < edit->n_removed; i++) {
        message_free(plan->tables[edit->removed[i]]);
    }
    for (size_t i = 0; i < edit->n_changed; i++) {
        message_free(tables->pdata[edit->changed[i]]);
        tables->pdata[edit->changed[i]] = partial->plan->tables[i];
    }
    partial->plan->n_tables = 0;
    g_free(plan->tables);
    plan->tables = (Pb__Table **)g_ptr_array_steal(tables, &plan->n_tables);
    return true;
}

bool cut_advance(Pb__Cut **last, Pb__Cut *next, GError **error)
{
    if (next == NULL) {
        return false;
    }
    if (next->edit == NULL) {
        message_free(*last);
        *last = next;
        return true;
    }
    g_autoptr(Pb__Cut) partial = next;
    if (*last == NULL || !edit_plan((*last)->plan, partial)) {
        return error_set(error, ERROR_CORRUPT, "a partial cut does not fit the cut before it");
    }
    /* The two swap all but their plans. */
    const Pb__Cut former = **last;
    **last = *partial;
    *partial = former;
    partial->plan = (*last)->plan;
    (*last)->plan = former.plan;
    return true;
}
