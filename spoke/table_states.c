#include "spoke/table_states.h"

#include "plan/table.h"
#include "proto/message.h"
#include "target/hints.h"

enum {
    MOST_READ_AHEAD = 255
};

static bool read_state(TableStates *states, uint32_t index, GError **error)
{
    const char *label = table_states_table(states, index)->label;
    const StoredTable *stored = g_hash_table_lookup(states->stored, label);

    if (stored != NULL && stored->state != TABLE_RETIRED && !stored->is_ours) {
        error_set(error, ERROR_PROBLEM, "%s on the target is fed by source %s, and a table has one source", label,
                  stored->source);
        return error_hint(error, ONE_SOURCE_HINT, stored->source, stored->source);
    }
    states->entries[index].is_diverged = stored != NULL && stored->is_diverged;
    states->entries[index].state = stored == NULL                ? TABLE_UNKNOWN
                                   : stored->state == TABLE_LIVE ? TABLE_LIVE
                                                                 : TABLE_NEEDS_LOAD;
    return true;
}

TableStates *table_states_read(Target *target, Pb__LoadPolicy policy, const Pb__Cut *cut, GError **error)
{
    g_autoptr(TableStates) states = g_new(TableStates, 1);

    *states = (TableStates){
        target, policy, message_copy(cut), g_new0(TableEntry, cut->plan->n_tables), stored_tables_read(target, error),
        0};
    bool sound = states->stored != NULL;
    for (uint32_t i = 0; sound && i < cut->plan->n_tables; i++) {
        sound = read_state(states, i, error);
    }
    return sound ? g_steal_pointer(&states) : NULL;
}

void table_states_free(TableStates *states)
{
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        g_clear_pointer(&states->entries[i].relation, relation_free);
    }
    g_clear_pointer(&states->stored, g_hash_table_unref);
    g_free(states->entries);
    message_free(states->cut);
    g_free(states);
}

bool table_states_set_state(TableStates *states, uint32_t index, TableState state, GError **error)
{
    states->entries[index].state = state;
    return stored_table_set(states->target, table_states_table(states, index), state, error);
}

bool table_states_settle(TableStates *states, uint32_t index, GError **error)
{
    const char *label = table_states_table(states, index)->label;
    StoredTable *stored = g_hash_table_lookup(states->stored, label);

    if (stored == NULL || !stored->is_diverged) {
        return true;
    }
    stored->is_diverged = states->entries[index].is_diverged = false;
    return stored_table_mark_equal(states->target, label, error);
}

bool table_states_describe(TableStates *states, const GPtrArray *tables, GError **error)
{
    Database *database = pipeline_drain(states->target->pipeline, error);
    g_autoptr(GPtrArray) relations =
        database != NULL ? relation_survey(database, (const Pb__Table *const *)tables->pdata, tables->len, error)
                         : NULL;
    const bool fit = relations != NULL && relation_check_all(database, relations, error);

    for (uint32_t i = 0; relations != NULL && relations->len > 0; i++) {
        if (((const PgRelation *)relations->pdata[0])->table == table_states_table(states, i)) {
            g_autoptr(PgRelation) relation = g_ptr_array_steal_index(relations, 0);
            states->entries[i].may_have_lost_values = relation_may_have_lost_values(relation);
            if (fit) {
                g_clear_pointer(&states->entries[i].relation, relation_free);
                states->entries[i].relation = g_steal_pointer(&relation);
            }
        }
    }
    return fit;
}

/* The more tables have been needed, the more will be. A fault in one of the others is left until that is needed. */
static bool describe_neighbours(TableStates *states, uint32_t index, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;

    for (uint32_t i = index; i < states->cut->plan->n_tables && tables->len <= states->read_ahead; i++) {
        TableEntry *entry = &states->entries[i];
        if (entry->relation == NULL && !entry->was_sought && entry->state == TABLE_LIVE &&
            table_states_table(states, i)->problem[0] == '\0') {
            g_ptr_array_add(tables, (void *)table_states_table(states, i));
            entry->was_sought = true;
        }
    }
    states->read_ahead = MIN(states->read_ahead * 2 + 1, MOST_READ_AHEAD);
    return tables->len < 2 || table_states_describe(states, tables, &failure) ||
           (error_is(failure, ERROR_PROBLEM) &&
            PQtransactionStatus(states->target->database->connection) != PQTRANS_INERROR) ||
           error_pass(error, &failure);
}

bool table_states_find_target(TableStates *states, uint32_t index, const PgRelation **relation, GError **error)
{
    TableEntry *entry = &states->entries[index];
    const Pb__Table *table = table_states_table(states, index);
    const bool found =
        entry->relation != NULL ||
        (pipeline_drain(states->target->pipeline, error) != NULL && describe_neighbours(states, index, error) &&
         (entry->relation != NULL || table_states_describe(states, &(GPtrArray){(void **)&table, 1}, error)));

    *relation = entry->relation;
    return found;
}

const PgRelation *table_states_need_target(TableStates *states, uint32_t index, GError **error)
{
    const PgRelation *relation = NULL;

    if (table_states_find_target(states, index, &relation, error) && relation == NULL) {
        error_set(error, ERROR_RETRY, "%s is gone from the target", table_states_table(states, index)->label);
    }
    return relation;
}

GPtrArray *table_states_unplanned(const TableStates *states)
{
    g_autoptr(GHashTable) planned = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *labels = g_ptr_array_new();
    GHashTableIter each;
    void *label = NULL;
    const StoredTable *stored = NULL;

    for (uint32_t i = 0; i < states->cut->plan->n_tables; i++) {
        g_hash_table_add(planned, table_states_table(states, i)->label);
    }
    g_hash_table_iter_init(&each, states->stored);
    while (g_hash_table_iter_next(&each, &label, (void **)&stored)) {
        if (stored->is_ours && !g_hash_table_contains(planned, label)) {
            g_ptr_array_add(labels, label);
        }
    }
    return labels;
}

bool table_states_awaits_any(const TableStates *states)
{
    bool awaits = false;

    for (size_t i = 0; !awaits && i < states->cut->plan->n_tables; i++) {
        awaits = states->entries[i].state != TABLE_LIVE;
    }
    return awaits;
}

static void report_discards(const TableStates *states, const Pb__Table *table, Pb__Report *report)
{
    const StoredTable *stored = g_hash_table_lookup(states->stored, table->label);

    if (stored != NULL && stored->discards > 0) {
        Pb__TableDiscards *discards = MESSAGE_NEW(table_discards);
        discards->table = g_strdup(table_source(table).label);
        discards->total = stored->discards;
        discards->is_diverged = stored->is_diverged;
        MESSAGE_APPEND(report, discards, discards);
    }
}

void table_states_report(const TableStates *states, Pb__Report *report)
{
    g_autoptr(GPtrArray) unplanned = table_states_unplanned(states);

    message_clear_texts(&report->needs_load, &report->n_needs_load);
    message_clear_texts(&report->retired, &report->n_retired);
    while (report->n_discards > 0) {
        message_free(report->discards[--report->n_discards]);
    }
    g_clear_pointer(&report->discards, g_free);
    for (uint32_t i = 0; i < states->cut->plan->n_tables; i++) {
        /* One that has a problem cannot be loaded; capture reports it. */
        if (states->entries[i].state != TABLE_LIVE && table_states_table(states, i)->problem[0] == '\0') {
            MESSAGE_APPEND(report, needs_load, g_strdup(table_source(table_states_table(states, i)).label));
        }
        report_discards(states, table_states_table(states, i), report);
    }
    for (guint i = 0; i < unplanned->len; i++) {
        MESSAGE_APPEND(report, retired, g_strdup(unplanned->pdata[i]));
    }
    report->has_target_state = true;
    report->state = report->n_needs_load > 0 ? PB__STATE__LOADING : PB__STATE__STREAMING;
}
