#include "capture/ddl/plan_history.h"

#include "capture/ddl/ddl_diff.h"
#include "capture/ddl/partial_diff.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/named_objects.h"
#include "plan/partial_cut.h"
#include "plan/spec.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "proto/message.h"

struct PlanHistory {
    Pb__Cut *cut;
    GHashTable *amended;    /* from a table's OID to the LSN of its last amendment */
    GHashTable *relabelled; /* the OIDs of those in which the open transaction has renamed a label */
    GHashTable *changed;    /* and of all that it has changed */
    bool is_in_trail;       /* but for those, the trail's last cut has this plan, so the next cut can be partial */
};

PlanHistory *plan_history_new(Pb__Cut *cut)
{
    return g_memdup2(&(PlanHistory){cut, g_hash_table_new_full(NULL, NULL, NULL, g_free), g_hash_table_new(NULL, NULL),
                                    g_hash_table_new(NULL, NULL), false},
                     sizeof(PlanHistory));
}

void plan_history_free(PlanHistory *history)
{
    message_free(history->cut);
    g_hash_table_unref(history->amended);
    g_hash_table_unref(history->relabelled);
    g_hash_table_unref(history->changed);
    g_free(history);
}

const Pb__Cut *plan_history_cut(const PlanHistory *history)
{
    return history->cut;
}

bool plan_history_lacks_structure(const Pb__Table *table, const Pb__Table *before)
{
    return table->structure != before->structure && table->column_hash == before->column_hash &&
           table->load_hash == before->load_hash && table->problem[0] == '\0' && !before->change->is_lost;
}

void plan_history_carry(Pb__Table *table, const Pb__Table *before)
{
    table->on_source->changed_by_xid = before->on_source->changed_by_xid;
    table->on_source->labels_changed_by_xid = before->on_source->labels_changed_by_xid;
    table->on_source->relabel_lsn = before->on_source->relabel_lsn;
    message_clear_texts(&table->on_source->former_labels, &table->on_source->n_former_labels);
    for (size_t i = 0; i < before->on_source->n_former_labels; i++) {
        MESSAGE_APPEND(table->on_source, former_labels, g_strdup(before->on_source->former_labels[i]));
    }
}

static bool is_described(const Pb__Table *table, const DdlEvent *description)
{
    const int64_t oid = ddl_event_number(description, "oid");
    bool is = table->oid == oid;

    /* A description without a name says that the relation is no longer published. */
    for (size_t i = 0; !is && ddl_event_text(description, "schema") == NULL && i < table->on_source->n_leaves; i++) {
        is = table->on_source->leaves[i]->oid == oid;
    }
    return is;
}

/* NULL if the description changes nothing. */
static Pb__Table *follow_description(PlanHistory *history, Pb__Table *before, DdlEvent *description)
{
    if (!is_described(before, description)) {
        return NULL;
    }
    /* A statement describes its table at once, and its locks may let another change commit first. The poll sees to
     * both. */
    const bool is_usable = before->problem[0] == '\0' && !before->change->is_lost;
    if (!is_usable || !ddl_event_has_seen(description, before->on_source->changed_by_xid)) {
        before->on_source->changed_by_xid = (uint64_t)ddl_event_number(description, "author");
        history->is_in_trail = false;
        /* It may have renamed a column that must not be sent. */
        return is_usable && (before->routing->n_excluded > 0 || before->n_map > 0) ? ddl_diff_lose(before) : NULL;
    }
    table_forget_change(before);
    g_autoptr(Pb__Table) table = ddl_diff_follow(history->cut->plan, before, description);
    Pb__Table bare = *table;
    Pb__TableChange change = *table->change;
    change.definition = NULL;
    bare.change = &change;
    return message_equal(&bare, before) ? NULL : g_steal_pointer(&table);
}

/* A child may have come from under an entry that kept it back. That is for the poll to judge. */
static bool gains_claimed_child(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before)
{
    if (table->on_source->n_leaves <= before->on_source->n_leaves || !table_is_own_leaf(table)) {
        return false;
    }
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(plan);
    bool gains = false;

    for (size_t i = 0; i < before->on_source->n_leaves; i++) {
        g_hash_table_remove(filter_guards, GUINT_TO_POINTER(before->on_source->leaves[i]->oid));
    }
    for (size_t i = 0; !gains && i < table->on_source->n_leaves; i++) {
        gains = g_hash_table_contains(filter_guards, GUINT_TO_POINTER(table->on_source->leaves[i]->oid));
    }
    return gains;
}

bool plan_history_amend(PlanHistory *history, uint32_t index, DdlEvent *description, uint64_t lsn)
{
    Pb__Plan *plan = history->cut->plan;
    Pb__Table *before = plan->tables[index];
    const char *event = ddl_event_text(description, "event");
    Pb__Table *table = event == NULL ? follow_description(history, before, description)
                       : before->problem[0] == '\0' && !before->change->is_lost
                           ? partial_diff_follow(plan, before, description)
                           : NULL;

    if (table == NULL) {
        return false;
    }
    if (gains_claimed_child(plan, table, before)) {
        message_free(table);
        table = ddl_diff_lose(before);
    }
    *(g_strcmp0(event, "labels") == 0 ? &table->on_source->labels_changed_by_xid : &table->on_source->changed_by_xid) =
        (uint64_t)ddl_event_number(description, "author");
    if (table->change->renames_labels) {
        g_hash_table_add(history->relabelled, GUINT_TO_POINTER(table->oid));
    }
    g_hash_table_insert(history->amended, GUINT_TO_POINTER(table->oid), g_memdup2(&lsn, sizeof lsn));
    g_hash_table_add(history->changed, GUINT_TO_POINTER(table->oid));
    message_free(before);
    plan->tables[index] = table;
    return true;
}

bool plan_history_close(PlanHistory *history, uint64_t lsn)
{
    Pb__Cut *last = history->cut;

    if (g_hash_table_size(history->changed) == 0) {
        return false;
    }
    history->cut = MESSAGE_NEW(cut);
    history->cut->plan = g_steal_pointer(&last->plan);
    history->cut->origin = g_steal_pointer(&last->origin);
    history->cut->database = last->database;
    history->cut->edit = history->is_in_trail ? MESSAGE_NEW(plan_edit) : NULL;
    history->is_in_trail = true;
    message_free(last);
    for (uint32_t i = 0; i < history->cut->plan->n_tables; i++) {
        Pb__Table *table = history->cut->plan->tables[i];

        table_forget_change(table);
        if (g_hash_table_remove(history->relabelled, GUINT_TO_POINTER(table->oid))) {
            table->on_source->relabel_lsn = lsn;
        }
        if (g_hash_table_remove(history->changed, GUINT_TO_POINTER(table->oid)) && history->cut->edit != NULL) {
            MESSAGE_APPEND(history->cut->edit, changed, i);
        }
    }
    return true;
}

static bool has_same_rules(const Pb__Plan *one, const Pb__Plan *other)
{
    Pb__Plan left = *one;
    Pb__Plan right = *other;

    left.n_tables = right.n_tables = left.n_skipped_tables = right.n_skipped_tables = left.n_filter_guards =
        right.n_filter_guards = 0;
    left.n_dependencies = right.n_dependencies = left.n_named_objects = right.n_named_objects = 0;
    return message_equal(&left, &right);
}

void plan_history_take(PlanHistory *history, Pb__Cut *cut, uint64_t read_lsn)
{
    const Pb__Plan *last = history->cut != NULL ? history->cut->plan : NULL;
    g_autoptr(GHashTable) earlier = tables_by_oid(last);

    /* Under another spec, or other constants, an amended table might not even compile. */
    const bool is_alike = last != NULL && has_same_rules(last, cut->plan);

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        Pb__Table **table = &cut->plan->tables[i];
        const Pb__Table *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER((*table)->oid));
        const uint64_t *amended_lsn = g_hash_table_lookup(history->amended, GUINT_TO_POINTER((*table)->oid));
        const bool is_stale = before != NULL && amended_lsn != NULL && *amended_lsn >= read_lsn;
        const bool has_other_names = named_objects_have_changed(last, cut->plan, (*table)->oid);

        if (is_stale && !has_other_names && is_alike && (*table)->problem[0] == '\0' &&
            strcmp(before->label, (*table)->label) == 0 && tables_have_same_links(before, *table)) {
            message_free(*table);
            *table = message_copy(before);
            table_forget_change(*table);
        } else if (before != NULL) {
            (*table)->change->needs_load = has_other_names           ? PB__LOAD_REASON__OBJECT_RENAMED
                                           : before->change->is_lost ? PB__LOAD_REASON__CHANGE_NOT_DESCRIBED
                                           : is_stale                ? PB__LOAD_REASON__CHANGED_WHILE_READ
                                                                     : ddl_diff_find_rewrite(*table, before);
            plan_history_carry(*table, before);
            /* So that the next poll brings the definition. */
            if ((*table)->change->definition == NULL && !(*table)->change->needs_load &&
                plan_history_lacks_structure(*table, before)) {
                (*table)->structure = before->structure;
            }
        }
    }
    cut->edit = history->is_in_trail ? plan_edit_between(history->cut->plan, cut->plan) : NULL;
    history->is_in_trail = true;
    message_free(history->cut);
    history->cut = cut;
}
