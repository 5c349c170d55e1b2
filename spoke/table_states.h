/* The tables of the plan in force, and how each stands on the target. It mirrors the ledger's entries: after a
 * transaction that changed it is rolled back, read it again. */
#pragma once

#include "proto/protocol.pb-c.h"
#include "target/postgres/session/pg_target.h"
#include "target/postgres/table/relation.h"

typedef struct {
    TableState state; /* never retired */
    bool is_shifting; /* live under its former rule, from which the cut's snapshot is to take it */
    bool is_diverged;
    bool was_sought;
    bool may_have_lost_values; /* as its target was last found */
    PgRelation *relation;      /* once it has been needed, or a neighbour has */
} TableEntry;

typedef struct {
    Target *target;
    Pb__LoadPolicy policy;
    Pb__Cut *cut;
    TableEntry *entries; /* for each table of the plan */
    GHashTable *stored;  /* as from stored_tables_read() */
    unsigned read_ahead; /* how many tables to describe along with the next that is needed */
} TableStates;

/* Copies a cut that the target has passed or is about to, and takes the states as they are stored. */
TableStates *table_states_read(Target *target, Pb__LoadPolicy policy, const Pb__Cut *cut, GError **error);
void table_states_free(TableStates *states);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableStates, table_states_free)

static inline const Pb__Table *table_states_table(const TableStates *states, uint32_t index)
{
    return states->cut->plan->tables[index];
}

/* The source's stored tables that the plan lacks: an array that borrows their labels. */
GPtrArray *table_states_unplanned(const TableStates *states);

/* Brings the stored states into line with a cut that is new to the target, in the ledger's transaction. Fails with
 * ERROR_PROBLEM for a table that cannot be altered, or that has rows which may not be replaced. */
MUST_CHECK bool table_states_reconcile(TableStates *states, GError **error);
/* Records the table's new state, in the ledger's transaction. */
MUST_CHECK bool table_states_set_state(TableStates *states, uint32_t index, TableState state, GError **error);

/* Likewise: that it equals the source, whatever was discarded. */
MUST_CHECK bool table_states_settle(TableStates *states, uint32_t index, GError **error);

/* Sets `*target` to a borrowed description, or leaves it NULL if the target has no such table. */
MUST_CHECK bool table_states_find_target(TableStates *states, uint32_t index, const PgRelation **relation,
                                         GError **error);
/* The same for a live table, which fails with ERROR_RETRY if it is gone. */
const PgRelation *table_states_need_target(TableStates *states, uint32_t index, GError **error);
/* Gives some of the plan's tables, in its order, their targets at once: it takes milliseconds to ask, whether for one
 * or for hundreds. */
MUST_CHECK bool table_states_describe(TableStates *states, const GPtrArray *tables, GError **error);
/* Whether it awaits a load only for its rows. Any other needs a load's checks of its types. */
bool table_states_lacks_only_rows(const TableStates *states, uint32_t index);
/* As owners_check(), before a table is altered or emptied without a description. */
MUST_CHECK bool table_states_check_owner(const TableStates *states, uint32_t index, GError **error);
/* Fails if loading the table would remove rows that are not ours to remove. */
MUST_CHECK bool table_states_check_replaceable(TableStates *states, uint32_t index, const PgRelation *relation,
                                               GError **error);
/* For a table that an amendment has just put into the plan: alters it in place if it `was_live` and its rows can stay,
 * and else has it await a load. */
MUST_CHECK bool table_states_amend(TableStates *states, uint32_t index, bool was_live, GError **error);
/* For a cut that the target has passed: has each live table that stands under another description await a load. That is
 * so if capture was cut off between an amendment and its cut. Sets `*has_changed` if the roster has to be read again.
 */
MUST_CHECK bool table_states_distrust(const TableStates *states, bool *has_changed, GError **error);

bool table_states_awaits_any(const TableStates *states);
/* Fills in the tables that await a load, those that are retired and those that have had discards. */
void table_states_report(const TableStates *states, Pb__Report *report);
