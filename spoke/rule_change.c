#include "spoke/rule_change.h"

#include "base/log.h"

#include <inttypes.h>

typedef struct {
    TableStates *states;
    Applier *applier;
    const Position *position;
    uint64_t arrived;
    uint64_t left;
} Shift;

static bool take_record(void *context, const Record *record, GBytes *bytes, GError **error)
{
    Shift *shift = context;
    const Pb__Table *table = record_table(record, shift->states->cut->plan, error);

    if (table == NULL || record->kind == RECORD_DEFINITION || !shift->states->entries[record->table].is_shifting) {
        return table != NULL;
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_DELETE) {
        return snapshot_receiver_unexpected(record, error);
    }
    const PgRelation *relation = table_states_need_target(shift->states, record->table, error);
    *(record->kind == RECORD_INSERT ? &shift->arrived : &shift->left) += 1;
    return relation != NULL &&
           applier_take(shift->applier, &(Incoming){relation, record, bytes, shift->position, false}, APPLY_COLLAPSED,
                        error);
}

static bool settle(TableStates *states, TableState state, GError **error)
{
    bool sound = true;

    for (uint32_t i = 0; sound && i < states->cut->plan->n_tables; i++) {
        sound = !states->entries[i].is_shifting || table_states_set_state(states, i, state, error);
    }
    return sound;
}

static bool take_shift(const SnapshotStop *stop, Shift *shift, GError **error)
{
    Target *target = stop->states->target;
    g_auto(SnapshotReceiver) receiver = {.visit = take_record, .context = shift};

    if (!snapshot_receiver_take(&receiver, stop, stop->states->cut->snapshot, error) ||
        !applier_flush(shift->applier, error) || pipeline_drain(target->pipeline, error) == NULL) {
        return false;
    }
    if (snapshot_receiver_outcome(&receiver) != PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        log_info(target->who, "the snapshot for the rule change was interrupted, so the tables are copied again");
        return (!target->in_transaction || pg_rollback(target, error)) && settle(stop->states, TABLE_NEEDS_LOAD, error);
    }
    log_info(target->who, "follows changed rules: %" PRIu64 " rows arrive, and %" PRIu64 " leave", shift->arrived,
             shift->left);
    return settle(stop->states, TABLE_LIVE, error);
}

bool shift_run(const SnapshotStop *stop, Applier *applier, const Position *position, GError **error)
{
    Shift shift = {.states = stop->states, .applier = applier, .position = position};
    bool is_concerned = false;

    for (uint32_t i = 0; i < stop->states->cut->plan->n_tables; i++) {
        is_concerned = is_concerned || stop->states->entries[i].is_shifting;
    }
    if (!is_concerned || take_shift(stop, &shift, error)) {
        return true;
    }
    (*error)->code = ERROR_RETRY;
    return error_prefix(error, "following changed rules: ");
}
