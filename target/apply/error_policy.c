#include "target/apply/error_policy.h"

#include "base/sqlstate.h"

typedef enum {
    TRY_APPLIED,
    TRY_DISCARDED,
    TRY_ROW_MISSING, /* these two are to be overwritten */
    TRY_KEY_TAKEN,
} TryResult;

typedef struct {
    const Pb__Policies *policies;
    Applier *applier;
    Discarder *discarder;
    IncomingChange incoming;
    Change *change;
    TryResult result; /* of the last try */
} PolicyRun;

static bool try_as(PolicyRun *run, RecordKind kind, GError **error)
{
    Target *target = run->applier->target;
    g_autoptr(GError) refusal = NULL;

    run->result = TRY_APPLIED;
    const bool ok = applier_try(run->applier, &run->incoming, kind, run->change, &refusal, error);
    if (refusal == NULL) {
        return ok;
    }
    g_autofree char *sqlstate = g_strdup(target->driver->failure(target).sqlstate);
    switch (policies_action(run->policies, target->source, run->incoming.target_table->table, sqlstate)) {
    case PB__ERROR_ACTION__DISCARD:
        run->result = TRY_DISCARDED;
        return applier_undo(run->applier, error) &&
               discarder_add(run->discarder, &run->incoming, sqlstate, refusal->message, error);
    case PB__ERROR_ACTION__OVERWRITE:
        run->result = strcmp(sqlstate, MISSING_ROW) == 0 ? TRY_ROW_MISSING : TRY_KEY_TAKEN;
        return applier_undo(run->applier, error);
    default:
        return error_pass(error, &refusal);
    }
}

/* Leaves the result as it is if a value of the row was not sent, or another unique index is in the way. */
static bool overwrite(PolicyRun *run, GError **error)
{
    const Pb__Table *table = run->incoming.target_table->table;
    const RecordKind kind = run->incoming.record->kind;

    /* The row may be there, with other old values. */
    if (run->result == TRY_ROW_MISSING && run->incoming.target_table->compares_old_values) {
        row_keep_identity(table, run->change->old_row);
        if (!try_as(run, kind, error)) {
            return false;
        }
    }
    if (run->result < TRY_ROW_MISSING) {
        return true;
    }
    if (kind == RECORD_DELETE) {
        run->result = run->result == TRY_ROW_MISSING ? TRY_APPLIED : run->result;
        return true;
    }
    if (!row_is_whole(run->change->new_row, table->n_columns) ||
        (kind == RECORD_UPDATE && run->result == TRY_KEY_TAKEN)) {
        return true;
    }
    if (kind == RECORD_UPDATE && !try_as(run, RECORD_INSERT, error)) {
        return false;
    }
    if (run->result != TRY_KEY_TAKEN) {
        return true;
    }
    /* Update the row that has the key. That keeps the columns that only the target has. */
    memcpy(run->change->old_row, run->change->new_row, table->n_columns * sizeof(Value));
    row_keep_identity(table, run->change->old_row);
    run->incoming.replaces = true;
    return try_as(run, RECORD_UPDATE, error);
}

bool error_policy_apply(const Pb__Policies *policies, Applier *applier, Discarder *discarder,
                        const IncomingChange *incoming, PolicyResult *result, GError **error)
{
    const Pb__Table *table = incoming->target_table->table;
    g_autofree Change *change = g_new(Change, 1);
    PolicyRun run = {policies, applier, discarder, *incoming, change, TRY_APPLIED};

    /* Unless the source enforces a key, a missing row cannot be told from one that the site has changed. */
    const bool ok = record_read_change(incoming->record, table, change, error) &&
                    try_as(&run, incoming->record->kind, error) &&
                    (run.result < TRY_ROW_MISSING || !table_has_firm_key(table) || overwrite(&run, error));
    *result = run.result == TRY_APPLIED     ? POLICY_APPLIED
              : run.result == TRY_DISCARDED ? POLICY_DISCARDED
                                            : POLICY_NEEDS_LOAD;
    return ok;
}
