#include "spoke/table_states.h"

#include "base/log.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "proto/message.h"
#include "target/table_errors.h"

enum {
    MAX_READ_AHEAD = 255
};

static bool read_state(TableStates *states, uint32_t index, GError **error)
{
    const char *label = table_states_table(states, index)->label;
    const StoredTableState *stored = g_hash_table_lookup(states->stored, label);

    if (stored != NULL && stored->state != TABLE_RETIRED && !stored->is_ours) {
        return table_error_other_source(error, label, stored->source, states->target->driver->state->table_prefix);
    }
    states->entries[index].is_diverged = stored != NULL && stored->is_diverged;
    states->entries[index].may_keep_rows = stored != NULL && stored->is_ours && stored->load_hash != 0;
    states->entries[index].state = stored == NULL                ? TABLE_UNKNOWN
                                   : stored->state == TABLE_LIVE ? TABLE_LIVE
                                                                 : TABLE_NEEDS_LOAD;
    return true;
}

TableStates *table_states_read(Target *target, const Pb__Cut *cut, GError **error)
{
    g_autoptr(TableStates) states = g_new(TableStates, 1);

    *states = (TableStates){target, message_copy(cut), g_new0(TableEntry, cut->plan->n_tables),
                            target->driver->state->read_tables(target, NULL, error), 0};
    bool ok = states->stored != NULL;
    for (uint32_t i = 0; ok && i < cut->plan->n_tables; i++) {
        ok = read_state(states, i, error);
    }
    return ok ? g_steal_pointer(&states) : NULL;
}

bool table_states_reread(TableStates *states, uint32_t index, const char *former_label, GError **error)
{
    const char *const labels[] = {table_states_table(states, index)->label, former_label, NULL};
    g_autoptr(GHashTable) found = states->target->driver->state->read_tables(states->target, labels, error);

    for (const char *const *label = labels; found != NULL && *label != NULL; label++) {
        g_hash_table_remove(states->stored, *label);
    }
    for (const char *const *label = labels; found != NULL && *label != NULL; label++) {
        void *key = NULL;
        void *stored = NULL;

        if (g_hash_table_steal_extended(found, *label, &key, &stored)) {
            g_hash_table_insert(states->stored, key, stored);
        }
    }
    table_states_forget_description(states, index);
    states->entries[index] = (TableEntry){0};
    return found != NULL && read_state(states, index, error);
}

void table_states_free(TableStates *states)
{
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        target_table_free(states->entries[i].target_table);
    }
    g_clear_pointer(&states->stored, g_hash_table_unref);
    g_free(states->entries);
    message_free(states->cut);
    g_free(states);
}

bool table_states_set(TableStates *states, uint32_t index, TableState state, GError **error)
{
    states->entries[index].state = state;
    return states->target->driver->state->set_table(states->target, table_states_table(states, index), state, error);
}

bool table_states_request_load(TableStates *states, uint32_t index, const char *reason, GError **error)
{
    log_info(states->target->who, "copies %s again: %s", table_states_table(states, index)->label, reason);
    return table_states_set(states, index, TABLE_NEEDS_LOAD, error);
}

bool table_states_replace_rows(TableStates *states, uint32_t index, GError **error)
{
    states->entries[index].may_keep_rows = false;
    return states->target->driver->state->request_whole_load(states->target, table_states_table(states, index)->label,
                                                             error);
}

bool table_states_mark_equal(TableStates *states, uint32_t index, GError **error)
{
    const char *label = table_states_table(states, index)->label;
    StoredTableState *stored = g_hash_table_lookup(states->stored, label);

    if (stored == NULL || !stored->is_diverged) {
        return true;
    }
    stored->is_diverged = states->entries[index].is_diverged = false;
    return states->target->driver->state->mark_equal(states->target, label, error);
}

void table_states_forget_description(TableStates *states, uint32_t index)
{
    g_clear_pointer(&states->entries[index].target_table, target_table_free);
}

bool table_states_describe_all(TableStates *states, const GPtrArray *tables, DescribeMode mode, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    const bool fits = states->target->driver->describe(states->target, tables, mode, found, error);

    for (uint32_t i = 0, next = 0; next < found->len; i++) {
        const TargetTable *target_table = found->pdata[next];

        if (target_table->table == table_states_table(states, i)) {
            states->entries[i].may_have_lost_values = target_table->may_have_lost_values;
            if (fits) {
                table_states_forget_description(states, i);
                states->entries[i].target_table = g_steal_pointer(&found->pdata[next]);
            }
            next++;
        }
    }
    return fits;
}

/* The more tables have been needed, the more are likely to be. A problem with one of them is ignored here, and comes up
 * again when that table is needed. */
static bool read_ahead(TableStates *states, uint32_t index, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;

    for (uint32_t i = index; i < states->cut->plan->n_tables && tables->len <= states->read_ahead; i++) {
        TableEntry *entry = &states->entries[i];
        if (entry->target_table == NULL && !entry->was_read_ahead && entry->state == TABLE_LIVE &&
            table_states_table(states, i)->problem[0] == '\0') {
            g_ptr_array_add(tables, (void *)table_states_table(states, i));
            entry->was_read_ahead = true;
        }
    }
    states->read_ahead = MIN(states->read_ahead * 2 + 1, MAX_READ_AHEAD);
    return tables->len < 2 || table_states_describe_all(states, tables, DESCRIBE_EXISTING, &failure) ||
           (error_is(failure, ERROR_PROBLEM) && !states->target->driver->failure(states->target).is_aborted) ||
           error_pass(error, &failure);
}

bool table_states_describe(TableStates *states, uint32_t index, GError **error)
{
    const TableEntry *entry = &states->entries[index];
    const Pb__Table *table = table_states_table(states, index);

    return entry->target_table != NULL ||
           (states->target->driver->wait(states->target, error) && read_ahead(states, index, error) &&
            (entry->target_table != NULL ||
             table_states_describe_all(states, &(GPtrArray){(void **)&table, 1}, DESCRIBE_EXISTING, error)));
}

const TargetTable *table_states_describe_live(TableStates *states, uint32_t index, GError **error)
{
    if (table_states_describe(states, index, error) && states->entries[index].target_table == NULL) {
        table_error_gone(error, table_states_table(states, index)->label);
    }
    return states->entries[index].target_table;
}

GPtrArray *table_states_unplanned(const TableStates *states)
{
    g_autoptr(GHashTable) planned = tables_by_label(states->cut->plan);
    GPtrArray *labels = g_ptr_array_new();
    GHashTableIter each;
    void *label = NULL;
    const StoredTableState *stored = NULL;

    g_hash_table_iter_init(&each, states->stored);
    while (g_hash_table_iter_next(&each, &label, (void **)&stored)) {
        if (stored->is_ours && !g_hash_table_contains(planned, label)) {
            g_ptr_array_add(labels, label);
        }
    }
    return labels;
}

bool table_states_all_live(const TableStates *states)
{
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        if (states->entries[i].state != TABLE_LIVE) {
            return false;
        }
    }
    return true;
}

static void report_discards(const TableStates *states, const Pb__Table *table, Pb__Report *report)
{
    const StoredTableState *stored = g_hash_table_lookup(states->stored, table->label);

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
    report->n_may_keep_rows = 0;
    message_clear_texts(&report->retired, &report->n_retired);
    while (report->n_discards > 0) {
        message_free(report->discards[--report->n_discards]);
    }
    g_clear_pointer(&report->discards, g_free);
    for (uint32_t i = 0; i < states->cut->plan->n_tables; i++) {
        /* A table with a problem cannot be loaded. Capture reports it. */
        if (states->entries[i].state != TABLE_LIVE && table_states_table(states, i)->problem[0] == '\0') {
            MESSAGE_APPEND(report, needs_load, g_strdup(table_source(table_states_table(states, i)).label));
            MESSAGE_APPEND(report, may_keep_rows, (protobuf_c_boolean)states->entries[i].may_keep_rows);
        }
        report_discards(states, table_states_table(states, i), report);
    }
    for (guint i = 0; i < unplanned->len; i++) {
        MESSAGE_APPEND(report, retired, g_strdup(unplanned->pdata[i]));
    }
    report->has_target_state = true;
    report->state = report->n_needs_load > 0 ? PB__STATE__LOADING : PB__STATE__STREAMING;
}
