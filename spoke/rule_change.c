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
} RuleChangeRun;

static bool apply_row(void *context, const Record *record, GBytes *bytes, GError **error)
{
    RuleChangeRun *run = context;
    const Pb__Table *table = record_table(record, run->states->cut->plan, error);

    if (table == NULL || record->kind == RECORD_DEFINITION || !run->states->entries[record->table].has_rule_change) {
        return table != NULL;
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_DELETE) {
        return snapshot_unexpected(record, error);
    }
    const IncomingChange incoming = {table_states_describe_live(run->states, record->table, error), record, bytes,
                                     run->position, false};
    *(record->kind == RECORD_INSERT ? &run->arrived : &run->left) += 1;
    return incoming.target_table != NULL && applier_add(run->applier, &incoming, APPLY_COLLAPSED, error);
}

static bool set_states(TableStates *states, TableState state, GError **error)
{
    bool ok = true;

    for (uint32_t i = 0; ok && i < states->cut->plan->n_tables; i++) {
        ok = !states->entries[i].has_rule_change || table_states_set(states, i, state, error);
    }
    return ok;
}

static bool apply_rows(const SnapshotContext *context, RuleChangeRun *run, GError **error)
{
    Target *target = run->states->target;
    g_auto(SnapshotReceiver) snapshot = {.visit = apply_row, .context = run};

    if (!snapshot_read(&snapshot, context, run->states->cut->snapshot, error) || !applier_flush(run->applier, error) ||
        !target->driver->wait(target, error)) {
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
    if (!has_any || apply_rows(context, &run, error)) {
        return true;
    }
    (*error)->code = ERROR_RETRY;
    return error_prefix(error, "applying a rule change: ");
}
