/* The tables of the plan in force, and how each stands on the target. It mirrors the ledger's entries: after a
 * transaction that changed it is rolled back, read it again. */
#pragma once

#include "proto/link.pb-c.h"
#include "spoke/ledger.h"
#include "spoke/target.h"

typedef struct {
    TableState state; /* never retired */
    bool is_shifting; /* live under its former rule, from which the cut's snapshot is to take it */
    bool is_diverged;
    bool was_sought;
    bool may_have_lost_values; /* as its target was last found */
    Target *target;            /* once it has been needed, or a neighbour has */
} RosterEntry;

typedef struct {
    Ledger *ledger;
    Pb__LoadPolicy policy;
    Pb__Cut *cut;
    RosterEntry *entries; /* for each table of the plan */
    GHashTable *stored;   /* as from ledger_read_tables() */
    unsigned read_ahead;  /* how many tables to describe along with the next that is needed */
} Roster;

/* Copies a cut that the target has passed or is about to, and takes the states as they are stored. */
Roster *roster_read(Ledger *ledger, Pb__LoadPolicy policy, const Pb__Cut *cut, GError **error);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

static inline const Pb__Table *roster_table(const Roster *roster, uint32_t index)
{
    return roster->cut->plan->tables[index];
}

/* The source's stored tables that the plan lacks: an array that borrows their labels. */
GPtrArray *roster_unplanned(const Roster *roster);

/* Brings the stored states into line with a cut that is new to the target, in the ledger's transaction. Fails with
 * ERROR_PROBLEM for a table that cannot be altered, or that has rows which may not be replaced. */
MUST_CHECK bool roster_reconcile(Roster *roster, GError **error);
/* Records the table's new state, in the ledger's transaction. */
MUST_CHECK bool roster_set_state(Roster *roster, uint32_t index, TableState state, GError **error);

/* Likewise: that it equals the source, whatever was discarded. */
MUST_CHECK bool roster_settle(Roster *roster, uint32_t index, GError **error);

/* Sets `*target` to a borrowed description, or leaves it NULL if the target has no such table. */
MUST_CHECK bool roster_find_target(Roster *roster, uint32_t index, const Target **target, GError **error);
/* The same for a live table, which fails with ERROR_RETRY if it is gone. */
const Target *roster_need_target(Roster *roster, uint32_t index, GError **error);
/* Gives some of the plan's tables, in its order, their targets at once: it takes milliseconds to ask, whether for one
 * or for hundreds. */
MUST_CHECK bool roster_describe(Roster *roster, const GPtrArray *tables, GError **error);
/* Whether it awaits a load only for its rows. Any other needs a load's checks of its types. */
bool roster_lacks_only_rows(const Roster *roster, uint32_t index);
/* As owners_check(), before a table is altered or emptied without a description. */
MUST_CHECK bool roster_check_owner(const Roster *roster, uint32_t index, GError **error);
/* Fails if loading the table would remove rows that are not ours to remove. */
MUST_CHECK bool roster_check_replaceable(Roster *roster, uint32_t index, const Target *target, GError **error);
/* For a table that an amendment has just put into the plan: alters it in place if it `was_live` and its rows can stay,
 * and else has it await a load. */
MUST_CHECK bool roster_amend(Roster *roster, uint32_t index, bool was_live, GError **error);
/* For a cut that the target has passed: has each live table that stands under another description await a load. That is
 * so if capture was cut off between an amendment and its cut. Sets `*has_changed` if the roster has to be read again.
 */
MUST_CHECK bool roster_distrust(const Roster *roster, bool *has_changed, GError **error);

bool roster_awaits_any(const Roster *roster);
/* Fills in the tables that await a load, those that are retired and those that have had discards. */
void roster_report(const Roster *roster, Pb__Report *report);
