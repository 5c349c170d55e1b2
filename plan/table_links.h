/* The tables of a plan whose rows go where those of others go, or whose old rows the hub keeps. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* A chain of tables that take their spokes from each other is at most so long. */
enum {
    MAX_RANK = 32
};

static inline bool entry_has_links(const Pb__TableSpec *entry)
{
    return entry->follow != NULL || entry->n_referenced_by > 0;
}

/* Whether the hub has the old rows of its tables, so that the log needs only their keys. */
static inline bool entry_spares_log(const Pb__TableSpec *entry)
{
    return entry->spares_log || entry_has_links(entry);
}

/* A formula may read an out-of-line value that an update left alone, which only the old row has. */
static inline bool table_reads_whole_rows(const Pb__Table *table)
{
    return table->routing->where[0] != '\0' || table->n_map > 0;
}

static inline bool entry_reads_whole_rows(const Pb__TableSpec *entry)
{
    return entry->where[0] != '\0' || entry->n_map > 0;
}

/* Its changes are judged when their transaction ends, from the row store, and not one by one as they come. */
static inline bool table_is_routed_at_commit(const Pb__Table *table)
{
    return table->routing->n_links > 0 || (table_reads_whole_rows(table) && !table->whole_old_rows);
}

/* The row store has its rows. */
static inline bool table_is_in_row_store(const Pb__Table *table)
{
    return table->problem[0] == '\0' && (table->routing->is_anchor || table_is_routed_at_commit(table));
}

/* Some of its rows may be missing from some spoke. */
static inline bool table_is_filtered(const Pb__Table *table)
{
    return table->routing->where[0] != '\0' || table->routing->n_links > 0;
}

/* These give an index, or a negative number if there is none. */
int64_t table_find_column(const Pb__Table *table, uint32_t attnum);
/* Only a table of a lower rank counts, so that no walk goes round in a circle. */
int64_t plan_find_anchor(const Pb__Plan *plan, const Pb__Table *table, const Pb__TableLink *kin);

void table_clear_links(Pb__Table *table);
bool tables_have_same_links(const Pb__Table *one, const Pb__Table *other);

/* The indexes of all tables, each after its givers, and otherwise in the plan's order. */
GArray *plan_by_rank(const Pb__Plan *plan);
/* `is_chosen` has a flag for each table. Sets those of the chosen ones' givers, and of theirs. */
void plan_choose_anchors(const Pb__Plan *plan, bool *is_chosen);
