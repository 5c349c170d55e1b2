#include "spoke/roster.h"

#include "proto/message.h"
#include "proto/projection.h"
#include "spoke/hints.h"

enum {
    MOST_READ_AHEAD = 255
};

static bool read_state(Roster *roster, uint32_t index, GError **error)
{
    const char *label = roster_table(roster, index)->label;
    const LedgerTable *stored = g_hash_table_lookup(roster->stored, label);

    if (stored != NULL && stored->state != TABLE_RETIRED && !stored->is_ours) {
        error_set(error, ERROR_PROBLEM, "%s on the target is fed by source %s, and a table has one source", label,
                  stored->source);
        return error_hint(error, ONE_SOURCE_HINT, stored->source, stored->source);
    }
    roster->entries[index].is_diverged = stored != NULL && stored->is_diverged;
    roster->entries[index].state = stored == NULL                ? TABLE_UNCLAIMED
                                   : stored->state == TABLE_LIVE ? TABLE_LIVE
                                                                 : TABLE_AWAITING;
    return true;
}

Roster *roster_read(Ledger *ledger, Pb__LoadPolicy policy, const Pb__Cut *cut, GError **error)
{
    g_autoptr(Roster) roster = g_new(Roster, 1);

    *roster = (Roster){
        ledger, policy, message_copy(cut), g_new0(RosterEntry, cut->plan->n_tables), ledger_read_tables(ledger, error),
        0};
    bool sound = roster->stored != NULL;
    for (uint32_t i = 0; sound && i < cut->plan->n_tables; i++) {
        sound = read_state(roster, i, error);
    }
    return sound ? g_steal_pointer(&roster) : NULL;
}

void roster_free(Roster *roster)
{
    for (size_t i = 0; i < roster->cut->plan->n_tables; i++) {
        g_clear_pointer(&roster->entries[i].target, target_free);
    }
    g_clear_pointer(&roster->stored, g_hash_table_unref);
    g_free(roster->entries);
    message_free(roster->cut);
    g_free(roster);
}

bool roster_set_state(Roster *roster, uint32_t index, TableState state, GError **error)
{
    roster->entries[index].state = state;
    return ledger_set_table(roster->ledger, roster_table(roster, index), state, error);
}

bool roster_settle(Roster *roster, uint32_t index, GError **error)
{
    const char *label = roster_table(roster, index)->label;
    LedgerTable *stored = g_hash_table_lookup(roster->stored, label);

    if (stored == NULL || !stored->is_diverged) {
        return true;
    }
    stored->is_diverged = roster->entries[index].is_diverged = false;
    return ledger_settle(roster->ledger, label, error);
}

bool roster_describe(Roster *roster, const GPtrArray *tables, GError **error)
{
    Database *database = pipeline_drain(roster->ledger->pipeline, error);
    g_autoptr(GPtrArray) targets =
        database != NULL ? target_survey(database, (const Pb__Table *const *)tables->pdata, tables->len, error) : NULL;
    const bool fit = targets != NULL && target_check_all(database, targets, error);

    for (uint32_t i = 0; targets != NULL && targets->len > 0; i++) {
        if (((const Target *)targets->pdata[0])->table == roster_table(roster, i)) {
            g_autoptr(Target) target = g_ptr_array_steal_index(targets, 0);
            roster->entries[i].may_have_lost_values = target_may_have_lost_values(target);
            if (fit) {
                g_clear_pointer(&roster->entries[i].target, target_free);
                roster->entries[i].target = g_steal_pointer(&target);
            }
        }
    }
    return fit;
}

/* The more tables have been needed, the more will be. A fault in one of the others is left until that is needed. */
static bool describe_neighbours(Roster *roster, uint32_t index, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;

    for (uint32_t i = index; i < roster->cut->plan->n_tables && tables->len <= roster->read_ahead; i++) {
        RosterEntry *entry = &roster->entries[i];
        if (entry->target == NULL && !entry->was_sought && entry->state == TABLE_LIVE &&
            roster_table(roster, i)->problem[0] == '\0') {
            g_ptr_array_add(tables, (void *)roster_table(roster, i));
            entry->was_sought = true;
        }
    }
    roster->read_ahead = MIN(roster->read_ahead * 2 + 1, MOST_READ_AHEAD);
    return tables->len < 2 || roster_describe(roster, tables, &failure) ||
           (error_is(failure, ERROR_PROBLEM) &&
            PQtransactionStatus(roster->ledger->database->connection) != PQTRANS_INERROR) ||
           error_pass(error, &failure);
}

bool roster_find_target(Roster *roster, uint32_t index, const Target **target, GError **error)
{
    RosterEntry *entry = &roster->entries[index];
    const Pb__Table *table = roster_table(roster, index);
    const bool found =
        entry->target != NULL ||
        (pipeline_drain(roster->ledger->pipeline, error) != NULL && describe_neighbours(roster, index, error) &&
         (entry->target != NULL || roster_describe(roster, &(GPtrArray){(void **)&table, 1}, error)));

    *target = entry->target;
    return found;
}

const Target *roster_need_target(Roster *roster, uint32_t index, GError **error)
{
    const Target *target = NULL;

    if (roster_find_target(roster, index, &target, error) && target == NULL) {
        error_set(error, ERROR_RETRY, "%s is gone from the target", roster_table(roster, index)->label);
    }
    return target;
}

GPtrArray *roster_unplanned(const Roster *roster)
{
    g_autoptr(GHashTable) planned = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *labels = g_ptr_array_new();
    GHashTableIter each;
    void *label = NULL;
    const LedgerTable *stored = NULL;

    for (uint32_t i = 0; i < roster->cut->plan->n_tables; i++) {
        g_hash_table_add(planned, roster_table(roster, i)->label);
    }
    g_hash_table_iter_init(&each, roster->stored);
    while (g_hash_table_iter_next(&each, &label, (void **)&stored)) {
        if (stored->is_ours && !g_hash_table_contains(planned, label)) {
            g_ptr_array_add(labels, label);
        }
    }
    return labels;
}

bool roster_awaits_any(const Roster *roster)
{
    bool awaits = false;

    for (size_t i = 0; !awaits && i < roster->cut->plan->n_tables; i++) {
        awaits = roster->entries[i].state != TABLE_LIVE;
    }
    return awaits;
}

static void report_discards(const Roster *roster, const Pb__Table *table, Pb__Report *report)
{
    const LedgerTable *stored = g_hash_table_lookup(roster->stored, table->label);

    if (stored != NULL && stored->discards > 0) {
        Pb__TableDiscards *discards = MESSAGE_NEW(table_discards);
        discards->table = g_strdup(table_source(table).label);
        discards->total = stored->discards;
        discards->is_diverged = stored->is_diverged;
        MESSAGE_APPEND(report, discards, discards);
    }
}

void roster_report(const Roster *roster, Pb__Report *report)
{
    g_autoptr(GPtrArray) unplanned = roster_unplanned(roster);

    message_clear_texts(&report->awaiting, &report->n_awaiting);
    message_clear_texts(&report->retired, &report->n_retired);
    while (report->n_discards > 0) {
        message_free(report->discards[--report->n_discards]);
    }
    g_clear_pointer(&report->discards, g_free);
    for (uint32_t i = 0; i < roster->cut->plan->n_tables; i++) {
        /* One that has a problem cannot be loaded; capture reports it. */
        if (roster->entries[i].state != TABLE_LIVE && roster_table(roster, i)->problem[0] == '\0') {
            MESSAGE_APPEND(report, awaiting, g_strdup(table_source(roster_table(roster, i)).label));
        }
        report_discards(roster, roster_table(roster, i), report);
    }
    for (guint i = 0; i < unplanned->len; i++) {
        MESSAGE_APPEND(report, retired, g_strdup(unplanned->pdata[i]));
    }
    report->has_ledger = true;
    report->state = report->n_awaiting > 0 ? PB__STATE__LOADING : PB__STATE__STREAMING;
}
