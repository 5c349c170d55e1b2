/* The tables of the current plan, with the state of each on the target and its description there. It is a cache of the
 * target state: read it again after rolling back a transaction that changed it. */
#pragma once

#include "target/target.h"

typedef struct {
    TableState state;     /* never TABLE_RETIRED */
    bool has_rule_change; /* it is live under its former rule, and the cut's snapshot has the rows that change */
    bool is_diverged;
    bool may_keep_rows; /* a load may compare them, instead of replacing them all */
    bool was_read_ahead;
    bool may_have_lost_values; /* as its last description said, even if it did not fit */
    TargetTable *target_table; /* NULL until it is described */
} TableEntry;

typedef struct {
    Target *target;
    Pb__Cut *cut;
    TableEntry *entries; /* one for each table of the plan */
    GHashTable *stored;  /* a StoredTableState by label */
    unsigned read_ahead; /* how many more tables to describe together with the next one */
} TableStates;

/* Copies a cut that the target has passed or is about to pass, and reads the stored states. */
TableStates *table_states_read(Target *target, const Pb__Cut *cut, GError **error);
/* Reads the stored state of just one table again, after it has been replaced in the cut. `former_label` may be NULL. */
MUST_CHECK bool table_states_reread(TableStates *states, uint32_t index, const char *former_label, GError **error);
void table_states_free(TableStates *states);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableStates, table_states_free)

static inline const Pb__Table *table_states_table(const TableStates *states, uint32_t index)
{
    return states->cut->plan->tables[index];
}

/* These write in the target's transaction. */
MUST_CHECK bool table_states_set(TableStates *states, uint32_t index, TableState state, GError **error);
/* Logs the reason. */
MUST_CHECK bool table_states_request_load(TableStates *states, uint32_t index, const char *reason, GError **error);
/* For a table that needs a load: that load must replace every row. */
MUST_CHECK bool table_states_replace_rows(TableStates *states, uint32_t index, GError **error);
/* The table equals the source again, whatever was discarded. */
MUST_CHECK bool table_states_mark_equal(TableStates *states, uint32_t index, GError **error);

/* Describes several of the plan's tables, in the plan's order. That takes hardly longer than describing one. */
MUST_CHECK bool table_states_describe_all(TableStates *states, const GPtrArray *tables, DescribeMode mode,
                                          GError **error);
/* Sets the entry's `target_table` unless it is set, or the target lacks the table. */
MUST_CHECK bool table_states_describe(TableStates *states, uint32_t index, GError **error);
/* The same, but fails with ERROR_RETRY if the table is missing. */
const TargetTable *table_states_describe_live(TableStates *states, uint32_t index, GError **error);
/* Call when the table has been, or will be, altered. */
void table_states_forget_description(TableStates *states, uint32_t index);

/* The labels of this source's stored tables that are not in the plan. The array borrows them. */
GPtrArray *table_states_unplanned(const TableStates *states);
bool table_states_all_live(const TableStates *states);
/* Fills in the tables that need a load, those that are retired, and those that have had discards. */
void table_states_report(const TableStates *states, Pb__Report *report);
