#include "capture/ddl/partial_diff.h"

#include "capture/ddl/ddl_diff.h"
#include "capture/ddl/enum_labels.h"
#include "capture/ddl/plan_history.h"
#include "capture/plan/plan_builder.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "proto/message.h"

/* Makes `*table` a copy of `before`, unless it is that already. */
static Pb__Table *amend(Pb__Table **table, const Pb__Table *before)
{
    if (*table == NULL) {
        *table = message_copy(before);
        table_forget_change(*table);
        (*table)->change->definition = MESSAGE_NEW(table_definition);
        (*table)->change->definition->is_partial = true;
    }
    return *table;
}

static Pb__Table *follow_labels(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *event)
{
    const PGresult *labels = ddl_event_rows(event, "enums");
    g_autoptr(Pb__Table) table = NULL;

    for (size_t i = 0; i < before->n_columns; i++) {
        if (!enum_labels_concern(before->columns[i], event)) {
            continue;
        }
        if (enum_labels_are_missed(before->columns[i], event)) {
            return ddl_diff_lose(before);
        }
        amend(&table, before);
        enum_labels_replace(table, table->columns[i], event);
        if (!table_excludes(table, table->columns[i]->name)) {
            ddl_diff_need_enum(table->change->definition, labels, 0);
        }
    }
    return table == NULL || ddl_diff_judge_routes(plan, table, before) ? g_steal_pointer(&table)
                                                                       : ddl_diff_lose(before);
}

static bool has_leaf(const Pb__Table *table, int64_t oid)
{
    bool has = false;

    for (size_t i = 0; !has && i < table->on_source->n_leaves; i++) {
        has = table->on_source->leaves[i]->oid == oid;
    }
    return has;
}

static Pb__Table *follow_rewrite(const Pb__Table *before, DdlEvent *event)
{
    Pb__Table *table = NULL;

    /* Each partition has an event of its own. */
    if (!before->change->needs_load && has_leaf(before, ddl_event_number(event, "oid"))) {
        amend(&table, before)->change->needs_load = PB__LOAD_REASON__REWRITTEN;
    }
    return table;
}

static int compare_leaves(const void *one, const void *other)
{
    const uint32_t left = (*(Pb__Leaf *const *)one)->oid;
    const uint32_t right = (*(Pb__Leaf *const *)other)->oid;

    return (left > right) - (left < right);
}

static Pb__Table *settle_leaves(Pb__Table *table, const Pb__Table *before, DdlEvent *event)
{
    if (table->on_source->n_leaves > 1) {
        qsort(table->on_source->leaves, table->on_source->n_leaves, sizeof(Pb__Leaf *), compare_leaves);
    }
    catalog_hash_files(table);
    plan_builder_hash(table);
    table->change->needs_load = ddl_diff_follow_leaves(table, before, event);
    return table;
}

static Pb__Table *follow_leaves(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *event)
{
    const PGresult *rows = ddl_event_rows(event, "leaves");
    g_autoptr(Pb__Table) table = NULL;

    if (ddl_event_number(event, "oid") != before->oid) {
        return NULL;
    }
    amend(&table, before);
    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Leaf *leaf = catalog_leaf_from(rows, row);
        Pb__Leaf **place = before->on_source->n_leaves > 0
                               ? bsearch(&leaf, table->on_source->leaves, before->on_source->n_leaves,
                                         sizeof(Pb__Leaf *), compare_leaves)
                               : NULL;

        if (place == NULL) {
            MESSAGE_APPEND(table->on_source, leaves, leaf);
        } else {
            message_free(*place);
            *place = leaf;
        }
        if (!catalog_leaf_is_fit(rows, row)) {
            return ddl_diff_lose(before);
        }
    }
    settle_leaves(table, before, event);
    /* A first child costs the table its key, which takes a whole description. */
    return table_has_unconstrained_children(table) == table_has_unconstrained_children(before) &&
                   !ddl_diff_doubts_leaves(plan, table, before)
               ? g_steal_pointer(&table)
               : ddl_diff_lose(before);
}

/* A table that has gone itself is left to the poll. */
static Pb__Table *follow_removal(const Pb__Table *before, DdlEvent *event)
{
    Pb__Table *table = NULL;

    if (ddl_event_lists(event, "relations", before->oid)) {
        return NULL;
    }
    for (size_t i = before->on_source->n_leaves; i-- > 0;) {
        if (ddl_event_lists(event, "relations", before->on_source->leaves[i]->oid)) {
            message_free(amend(&table, before)->on_source->leaves[i]);
            table->on_source->leaves[i] = table->on_source->leaves[--table->on_source->n_leaves];
        }
    }
    for (size_t i = 0; i < before->n_indexes; i++) {
        if (ddl_event_lists(event, "indexes", before->indexes[i])) {
            Pb__TableDefinition *definition = amend(&table, before)->change->definition;
            MESSAGE_APPEND(definition, dropped_indexes, before->indexes[i]);
        }
    }
    return table != NULL ? settle_leaves(table, before, event) : NULL;
}

Pb__Table *partial_diff_follow(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *event)
{
    const char *kind = ddl_event_text(event, "event");

    if (strcmp(kind, "labels") == 0) {
        return follow_labels(plan, before, event);
    }
    if (strcmp(kind, "rewritten") == 0) {
        return follow_rewrite(before, event);
    }
    if (strcmp(kind, "leaves") == 0) {
        return follow_leaves(plan, before, event);
    }
    return strcmp(kind, "dropped") == 0 || ddl_event_lists(event, "tables", before->oid) ? follow_removal(before, event)
                                                                                         : NULL;
}
