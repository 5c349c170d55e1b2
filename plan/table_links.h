/* Links between the tables of a plan: a dependent table takes its spokes from the rows of its anchors. Also says which
 * tables the hub keeps in its row store. No I/O. */
#pragma once

#include "plan/table.h"

/* The longest chain of links. */
enum {
    MAX_RANK = 32
};

static inline bool entry_has_links(const Pb__TableSpec *entry)
{
    return entry->follow != NULL || entry->n_referenced_by > 0;
}

/* Whether the hub stores the old rows of its tables, so that the source need only log their keys. */
static inline bool entry_logs_only_keys(const Pb__TableSpec *entry)
{
    return entry->old_rows_on_hub || entry_has_links(entry);
}

/* A rule or map may read a TOASTed value that an update did not change. Only the old row has such a value. */
static inline bool table_reads_whole_rows(const Pb__Table *table)
{
    return table->routing->where[0] != '\0' || table->n_map > 0;
}

static inline bool entry_reads_whole_rows(const Pb__TableSpec *entry)
{
    return entry->where[0] != '\0' || entry->n_map > 0;
}

/* Whether its changes are routed from the row store when their transaction ends, instead of one by one. */
static inline bool table_is_routed_at_commit(const Pb__Table *table)
{
    return table->routing->n_links > 0 || (table_reads_whole_rows(table) && !table->whole_old_rows);
}

static inline bool table_is_in_row_store(const Pb__Table *table)
{
    return table->problem[0] == '\0' && (table->routing->is_anchor || table_is_routed_at_commit(table));
}

/* Whether a spoke may get only some of its rows. */
static inline bool table_is_filtered(const Pb__Table *table)
{
    return table->routing->where[0] != '\0' || table->routing->n_links > 0;
}

/* An index, or a negative number. Only a table of a lower rank is found, so a loop over links always ends. */
int64_t plan_find_anchor(const Pb__Plan *plan, const Pb__Table *table, const Pb__TableLink *link);

void table_clear_links(Pb__Table *table);
bool tables_have_same_links(const Pb__Table *one, const Pb__Table *other);

/* The indexes of all tables, each after its anchors, and otherwise in the plan's order. */
GArray *plan_by_rank(const Pb__Plan *plan);
/* `is_chosen` has a flag for each table. Sets the flags of the chosen tables' anchors, recursively. */
void plan_choose_anchors(const Pb__Plan *plan, bool *is_chosen);
