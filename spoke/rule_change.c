#include "spoke/rule_change.h"

#include "base/log.h"
#include "plan/load_reason.h"

#include <inttypes.h>

typedef struct {
    TableStates *states;
    Applier *applier;
    const Position *position;
    uint64_t arrived;
    uint64_t left;
    bool needs_savepoint; /* the current table may yet be aborted after some of its rows */
    bool has_savepoint;   /* from before the first row of the current table */
    uint64_t table_arrived;
    uint64_t table_left;
    uint32_t index; /* of the current table */
} RuleChangeRun;

static bool set_savepoint(RuleChangeRun *run, SavepointAction action, GError **error)
{
    Target *target = run->states->target;

    run->has_savepoint = action == SAVEPOINT_SET;
    return applier_flush(run->applier, error) && target->driver->wait(target, error) &&
           target->driver->savepoint(target, action, error);
}

static bool end_table(RuleChangeRun *run, bool is_aborted, GError **error)
{
    run->arrived += is_aborted ? 0 : run->table_arrived;
    run->left += is_aborted ? 0 : run->table_left;
    run->table_arrived = run->table_left = 0;
    return !run->has_savepoint || set_savepoint(run, is_aborted ? SAVEPOINT_ROLL_BACK : SAVEPOINT_RELEASE, error);
}

/* The table keeps its old rows until a load replaces them. */
static bool abort_table(RuleChangeRun *run, const Record *record, GError **error)
{
    g_autofree char *cause = record_read_text(record);
    g_autofree char *reason = load_reason_describe(PB__LOAD_REASON__RULE_CHANGE_INTERRUPTED, cause);

    return end_table(run, record->table == run->index, error) &&
           table_states_request_load(run->states, record->table, reason, error);
}

static bool apply_row(void *context, const Record *record, GBytes *bytes, GError **error)
{
    RuleChangeRun *run = context;
    const Pb__Table *table = record_table(record, run->states->cut->plan, error);

    if (table == NULL || !run->states->entries[record->table].has_rule_change) {
        return table != NULL;
    }
    if (record->kind == RECORD_DEFINITION) {
        run->index = record->table;
        run->needs_savepoint = !snapshot_table_is_whole_in_block(record, bytes);
        return end_table(run, false, error);
    }
    if (record->kind == RECORD_TABLE_ABORT) {
        return abort_table(run, record, error);
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_DELETE) {
        return snapshot_unexpected(record, error);
    }
    const IncomingChange incoming = {table_states_describe_live(run->states, record->table, error), record, bytes,
                                     run->position, false};
    *(record->kind == RECORD_INSERT ? &run->table_arrived : &run->table_left) += 1;
    return incoming.target_table != NULL &&
           (!run->needs_savepoint || run->has_savepoint || set_savepoint(run, SAVEPOINT_SET, error)) &&
           applier_add(run->applier, &incoming, APPLY_COLLAPSED, error);
}

static bool set_states(TableStates *states, TableState state, GError **error)
{
    bool ok = true;

    for (uint32_t i = 0; ok && i < states->cut->plan->n_tables; i++) {
        const TableEntry *entry = &states->entries[i];

        /* A table that was aborted needs a load in any case. */
        ok = !entry->has_rule_change ||
             table_states_set(states, i, entry->state == TABLE_LIVE ? state : TABLE_NEEDS_LOAD, error);
    }
    return ok;
}

static bool apply_rows(const SnapshotContext *context, RuleChangeRun *run, GError **error)
{
    Target *target = run->states->target;
    g_auto(SnapshotReceiver) snapshot = {.visit = apply_row, .context = run};

    if (!snapshot_read(&snapshot, context, run->states->cut->snapshot, error) || !end_table(run, false, error) ||
        !applier_flush(run->applier, error) || !target->driver->wait(target, error)) {
        return false;
    }
    if (!snapshot_is_complete(&snapshot)) {
        load_reason_log(target->who, "the tables", PB__LOAD_REASON__RULE_CHANGE_INTERRUPTED, NULL);
        return target->driver->rollback(target, error) && set_states(run->states, TABLE_NEEDS_LOAD, error);
    }
    log_info(target->who, "applies a rule change: %" PRIu64 " rows arrive, and %" PRIu64 " leave", run->arrived,
             run->left);
    return set_states(run->states, TABLE_LIVE, error);
}

bool rule_change_run(const SnapshotContext *context, Applier *applier, const Position *position, GError **error)
{
    RuleChangeRun run = {.states = context->states, .applier = applier, .position = position};
    bool has_any = false;

    for (uint32_t i = 0; i < run.states->cut->plan->n_tables; i++) {
        has_any |= run.states->entries[i].has_rule_change;
    }
    return !has_any || apply_rows(context, &run, error) || error_prefix(error, "applying a rule change: ");
}
