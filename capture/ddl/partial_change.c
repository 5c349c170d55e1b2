#include "capture/ddl/partial_change.h"

#include "capture/ddl/enum_labels.h"
#include "capture/ddl/table_change.h"
#include "capture/plan/table_hashes.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "proto/message.h"

/* Makes `*table` a copy of `before`, unless it is one already. */
static Pb__Table *begin_change(Pb__Table **table, const Pb__Table *before)
{
    if (*table == NULL) {
        *table = message_copy(before);
        table_forget_change(*table);
        (*table)->change->definition = MESSAGE_NEW(table_definition);
        (*table)->change->definition->is_partial = true;
    }
    return *table;
}

static Pb__Table *change_labels(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event)
{
    g_autoptr(Pb__Table) table = NULL;

    for (size_t i = 0; i < before->n_columns; i++) {
        if (!enum_labels_concern(before->columns[i], event)) {
            continue;
        }
        if (enum_labels_are_missed(before->columns[i], event)) {
            return table_change_lose(before);
        }
        begin_change(&table, before);
        enum_labels_replace(table, table->columns[i], event);
        if (!table_excludes(table, table->columns[i]->name)) {
            table_change_add_enum(table->change->definition, event->description.column_enums, 0);
        }
    }
    return table == NULL || table_change_check_rule(plan, table, before) ? g_steal_pointer(&table)
                                                                         : table_change_lose(before);
}

static int compare_leaves(const void *one, const void *other)
{
    const uint32_t left = (*(Pb__Leaf *const *)one)->oid;
    const uint32_t right = (*(Pb__Leaf *const *)other)->oid;

    return (left > right) - (left < right);
}

int64_t table_find_leaf(const Pb__Table *table, uint32_t oid)
{
    Pb__Leaf **leaves = table->on_source->leaves;
    const Pb__Leaf *wanted = &(Pb__Leaf){.oid = oid};
    Pb__Leaf **found = leaves != NULL ? bsearch((const void *)&wanted, (const void *)leaves, table->on_source->n_leaves,
                                                sizeof(Pb__Leaf *), compare_leaves)
                                      : NULL;

    return found != NULL ? found - leaves : -1;
}

/* Returns false if the table is lost. */
static bool finish_leaves(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before, const DdlEvent *event)
{
    if (table->on_source->n_leaves > 1) {
        qsort((void *)table->on_source->leaves, table->on_source->n_leaves, sizeof(Pb__Leaf *), compare_leaves);
    }
    catalog_hash_files(table);
    table_set_hashes(table);
    return table_change_compare_leaves(plan, table, before, event);
}

static Pb__Table *add_leaves(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event)
{
    const Rows *rows = event->description.leaves;
    g_autoptr(Pb__Table) table = NULL;
    Pb__SourceState *state = begin_change(&table, before)->on_source;

    for (int row = 0; row < rows_count(rows); row++) {
        if (!catalog_leaf_is_fit(rows, row)) {
            return table_change_lose(before);
        }
        Pb__Leaf *leaf = catalog_leaf_from(rows, row);
        const int64_t index = table_find_leaf(before, leaf->oid);
        if (index < 0) {
            MESSAGE_APPEND(state, leaves, leaf);
        } else {
            message_free(state->leaves[index]);
            state->leaves[index] = leaf;
        }
    }
    /* With its first child the table loses its key, and only a whole description can show that. */
    return finish_leaves(plan, table, before, event) &&
                   table_has_unconstrained_children(table) == table_has_unconstrained_children(before)
               ? g_steal_pointer(&table)
               : table_change_lose(before);
}

/* If the table itself is gone, that is left to the poll. */
static Pb__Table *remove_parts(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event)
{
    g_autoptr(Pb__Table) table = NULL;

    if (oids_contain(event->relations, before->oid)) {
        return NULL;
    }
    for (size_t i = before->on_source->n_leaves; i-- > 0;) {
        if (oids_contain(event->relations, before->on_source->leaves[i]->oid)) {
            Pb__SourceState *state = begin_change(&table, before)->on_source;

            message_free(state->leaves[i]);
            state->leaves[i] = state->leaves[--state->n_leaves];
        }
    }
    for (size_t i = 0; i < before->n_indexes; i++) {
        if (oids_contain(event->indexes, before->indexes[i])) {
            Pb__TableDefinition *definition = begin_change(&table, before)->change->definition;
            MESSAGE_APPEND(definition, dropped_indexes, before->indexes[i]);
        }
    }
    return table == NULL || finish_leaves(plan, table, before, event) ? g_steal_pointer(&table)
                                                                      : table_change_lose(before);
}

Pb__Table *partial_change_from_event(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event)
{
    Pb__Table *table = NULL;

    switch (event->kind) {
    case DDL_LABELS:
        return change_labels(plan, before, event);
    case DDL_LEAVES:
        return event->oid == before->oid ? add_leaves(plan, before, event) : NULL;
    case DDL_REWRITTEN:
        /* Each partition has an event of its own, and the first is enough. */
        if (!before->change->needs_load && table_find_leaf(before, event->oid) >= 0) {
            begin_change(&table, before)->change->needs_load = PB__LOAD_REASON__REWRITTEN;
        }
        return table;
    default:
        return event->kind == DDL_DROPPED || oids_contain(event->tables, before->oid)
                   ? remove_parts(plan, before, event)
                   : NULL;
    }
}
