#include "base/log.h"
#include "base/text.h"
#include "proto/message.h"
#include "spoke/comparer.h"
#include "spoke/follower_state.h"
#include "spoke/loader.h"
#include "spoke/renamer.h"
#include "spoke/replica_identity.h"
#include "spoke/shift.h"

bool follower_bridge_gap(Follower *follower, const BlockHead *head, GError **error)
{
    const Position before = {.epoch = head->through.epoch, .sequence = head->after};

    if (follower->ledger->position.epoch != 0 && follower->ledger->position.sequence != 0) {
        log_info(follower->ledger->who,
                 "loads the tables of %s afresh: the trail no longer has what follows " LSN_FORMAT,
                 follower->ledger->source, LSN_ARGUMENTS(follower->ledger->position.lsn));
    }
    *follower->setback = (Setback){0};
    follower->current = before;
    follower->is_confirmed = true;
    if (!ledger_await(follower->ledger, NULL, error) || !ledger_commit(follower->ledger, &before, error) ||
        (follower->roster != NULL && !follower_read_roster(follower, follower->roster->cut, error))) {
        return false;
    }
    if (follower->roster != NULL) {
        follower_report(follower);
    }
    return true;
}

/* If the trail passes over the target's last transaction, or has another under its sequence, the source was restored
 * together with its trails, and the target holds a past that is no longer true: it starts over. */
bool follower_confirm_history(Follower *follower, uint64_t sequence, int64_t time_us, GError **error)
{
    const Position *last = &follower->current;

    if (follower->is_confirmed || sequence < last->sequence) {
        return true;
    }
    follower->is_confirmed =
        last->time_us == 0 || (sequence == last->sequence && !position_is_contradicted(last, sequence, time_us));
    return follower->is_confirmed ||
           (ledger_commit(follower->ledger, &(Position){0}, error) &&
            error_set(error, ERROR_RETRY, "the target has changes that source %s no longer has, and is loaded afresh",
                      follower->ledger->source));
}

static void report_loading(const Follower *follower, bool is_loading)
{
    runner_edit(follower->context.runner)->is_loading = is_loading;
    runner_publish(follower->context.runner);
}

static bool load(Follower *follower, const Halt *halt, const Pb__Cut *cut, GError **error)
{
    if (!loader_run(halt, &follower->setback->lacks_objects, error)) {
        follower->setback->load_failed = true;
        return false;
    }
    return follower_read_roster(follower, cut, error);
}

static bool take_snapshot(Follower *follower, const Pb__Cut *cut, GError **error)
{
    const Halt halt = {follower->roster, follower->context.runner, follower->context.link, &follower->had_huge_row};
    bool sound = false;

    /* What the cut itself changes must hold even if its snapshot does not come. */
    if (follower->ledger->in_transaction && !ledger_commit_in_place(follower->ledger, error)) {
        return false;
    }
    follower_report(follower);
    follower->roster_changed = true;
    report_loading(follower, true);
    switch (cut->purpose) {
    case PB__PURPOSE__LOAD:
        sound = load(follower, &halt, cut, error);
        break;
    case PB__PURPOSE__SHIFT:
        sound = shift_run(&halt, follower->applier, &follower->current, error);
        break;
    default:
        sound = comparer_run(&halt, &follower->current, error);
    }
    report_loading(follower, false);
    return sound;
}

static bool follow_names(Follower *follower, const Pb__Cut *cut, GError **error)
{
    bool has_changed = false;

    return renamer_follow(follower->ledger, cut, follower->roster->stored, &has_changed, error) &&
           (!has_changed || follower_read_roster(follower, cut, error));
}

/* The site may have made a publication at any time. */
static bool provide_identities(Follower *follower, const Pb__Plan *plan, GError **error)
{
    Ledger *ledger = follower->ledger;

    return replica_identity_provide(ledger, (const Pb__Table *const *)plan->tables, plan->n_tables,
                                    follower->setback->lacks_identity ? IDENTITY_REQUIRED : IDENTITY_IF_POSSIBLE,
                                    error) &&
           (!ledger->in_transaction || ledger_commit_in_place(ledger, error));
}

bool follower_take_cut(Follower *follower, const Pb__Cut *cut, const Position *position, GError **error)
{
    follower->blamed = position->sequence;
    follower->is_reconciled = position->sequence > follower->ledger->position.sequence;
    g_clear_pointer(&follower->unamended, message_free);
    if (!follower_confirm_history(follower, position->sequence, position->time_us, error) ||
        (follower->roster == NULL && !provide_identities(follower, cut->plan, error)) ||
        !follower_read_roster(follower, cut, error)) {
        return false;
    }
    if (position->sequence > follower->ledger->position.sequence) {
        follower->current = *position;
        if (!follow_names(follower, cut, error) || !roster_reconcile(follower->roster, error) ||
            (cut->snapshot != 0 && !take_snapshot(follower, cut, error)) ||
            !ledger_commit(follower->ledger, position, error)) {
            return false;
        }
    }
    follower->blamed = 0;
    follower_report(follower);
    return true;
}

bool follower_reconcile_late(Follower *follower, GError **error)
{
    g_autoptr(Pb__Cut) cut = g_steal_pointer(&follower->unamended);
    bool has_changed = false;

    follower->is_reconciled = true;
    return follower_join(follower, error) &&
           (cut == NULL || (follower_flush(follower, false, error) && follower_read_roster(follower, cut, error))) &&
           roster_distrust(follower->roster, &has_changed, error) &&
           (!has_changed || follower_read_roster(follower, follower->roster->cut, error));
}

bool follower_take_amendment(Follower *follower, const Record *record, GError **error)
{
    g_autoptr(Pb__Cut) cut = message_copy(follower->roster->cut);

    /* So that an earlier statement's failure is not taken for this one's. */
    if (record_amend(record, cut->plan, error) == NULL || !follower_flush(follower, false, error) ||
        pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return false;
    }
    const bool was_live = follower->roster->entries[record->table].state == TABLE_LIVE;
    follower->unamended = follower->unamended != NULL ? follower->unamended : message_copy(follower->roster->cut);
    follower->is_reconciled = false;
    cut->n_dropped = 0;
    g_clear_pointer(&cut->dropped, g_free);

    follower->blamed = follower->current.sequence;
    if (!follower_read_roster(follower, cut, error) || !follow_names(follower, cut, error) ||
        !roster_amend(follower->roster, record->table, was_live, error)) {
        return false;
    }
    follower->blamed = 0;
    return true;
}
