#include "spoke/shift.h"

#include "base/log.h"

#include <inttypes.h>

typedef struct {
    Roster *roster;
    Applier *applier;
    const Position *position;
    uint64_t arrived;
    uint64_t left;
} Shift;

static bool take_record(void *context, const Record *record, GBytes *bytes, GError **error)
{
    Shift *shift = context;
    const Pb__Table *table = record_table(record, shift->roster->cut->plan, error);

    if (table == NULL || record->kind == RECORD_DEFINITION || !shift->roster->entries[record->table].is_shifting) {
        return table != NULL;
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_DELETE) {
        return delivery_unexpected(record, error);
    }
    const Target *target = roster_need_target(shift->roster, record->table, error);
    *(record->kind == RECORD_INSERT ? &shift->arrived : &shift->left) += 1;
    return target != NULL && applier_take(shift->applier, &(Incoming){target, record, bytes, shift->position, false},
                                          APPLY_COLLAPSED, error);
}

static bool settle(Roster *roster, TableState state, GError **error)
{
    bool sound = true;

    for (uint32_t i = 0; sound && i < roster->cut->plan->n_tables; i++) {
        sound = !roster->entries[i].is_shifting || roster_set_state(roster, i, state, error);
    }
    return sound;
}

static bool take_shift(const Halt *halt, Shift *shift, GError **error)
{
    Ledger *ledger = halt->roster->ledger;
    g_auto(Delivery) delivery = {.visit = take_record, .context = shift};

    if (!delivery_take(&delivery, halt, halt->roster->cut->snapshot, error) || !applier_flush(shift->applier, error) ||
        pipeline_drain(ledger->pipeline, error) == NULL) {
        return false;
    }
    if (delivery_outcome(&delivery) != PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        log_info(ledger->who, "the snapshot for the rule change was interrupted, so the tables are copied again");
        return (!ledger->in_transaction || ledger_rollback(ledger, error)) &&
               settle(halt->roster, TABLE_AWAITING, error);
    }
    log_info(ledger->who, "follows changed rules: %" PRIu64 " rows arrive, and %" PRIu64 " leave", shift->arrived,
             shift->left);
    return settle(halt->roster, TABLE_LIVE, error);
}

bool shift_run(const Halt *halt, Applier *applier, const Position *position, GError **error)
{
    Shift shift = {.roster = halt->roster, .applier = applier, .position = position};
    bool is_concerned = false;

    for (uint32_t i = 0; i < halt->roster->cut->plan->n_tables; i++) {
        is_concerned = is_concerned || halt->roster->entries[i].is_shifting;
    }
    if (!is_concerned || take_shift(halt, &shift, error)) {
        return true;
    }
    (*error)->code = ERROR_RETRY;
    return error_prefix(error, "following changed rules: ");
}
