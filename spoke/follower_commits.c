#include "base/clock.h"
#include "proto/message.h"
#include "spoke/follower_state.h"

void follower_report(Follower *follower)
{
    Pb__Report *report = runner_edit(follower->context.runner);

    position_to_message(&follower->ledger->position, report->position);
    if (follower->roster_changed) {
        roster_report(follower->roster, report);
        follower->roster_changed = false;
    }
    const bool is_past =
        setback_is_overcome(follower->setback, follower->ledger->position.sequence, report->n_awaiting > 0);
    if (is_past) {
        g_clear_pointer(&report->suspect, message_free);
    }
    runner_publish(follower->context.runner);
    trail_receiver_acknowledge(follower->receiver, &follower->ledger->position);
    if (is_past) {
        runner_recovered(follower->context.runner);
    }
}

bool follower_read_roster(Follower *follower, const Pb__Cut *cut, GError **error)
{
    Roster *roster = roster_read(follower->ledger, follower->context.policy, cut, error);

    if (roster != NULL) {
        g_clear_pointer(&follower->roster, roster_free);
        follower->roster = roster;
        follower->roster_changed = true;
    }
    return roster != NULL;
}

bool follower_flush(Follower *follower, bool looks_afresh, GError **error)
{
    bool has_discards = false;

    return applier_flush(follower->applier, error) && discarder_flush(follower->discarder, &has_discards, error) &&
           (!(looks_afresh || has_discards) || follower_read_roster(follower, follower->roster->cut, error));
}

/* It would claim that the tables are up to date. */
static const Heartbeat *heartbeat_to_note(Follower *follower)
{
    if (follower->heartbeat.committed_us != 0 && roster_awaits_any(follower->roster)) {
        follower->heartbeat.committed_us = 0;
    }
    return &follower->heartbeat;
}

static void start_afresh(Follower *follower)
{
    follower->first_taken = 0;
    follower->heartbeat.committed_us = 0;
    follower_report(follower);
}

static bool consult_crew(Follower *follower, bool (*consult)(Crew *, GError **), GError **error)
{
    const uint64_t committed = follower->ledger->position.sequence;
    const bool sound = !follower_has_lots(follower) || consult(follower->crew, error);

    if (follower->ledger->position.sequence != committed) {
        follower_report(follower);
    }
    return sound;
}

bool follower_join(Follower *follower, GError **error)
{
    return consult_crew(follower, crew_join, error);
}

bool follower_look(Follower *follower, GError **error)
{
    return consult_crew(follower, crew_look, error);
}

bool follower_commit(Follower *follower, GError **error)
{
    if (!follower_join(follower, error)) {
        return false;
    }
    if (follower->first_taken == 0) {
        return true;
    }
    if (!follower_flush(follower, false, error) ||
        !ledger_note_heartbeat(follower->ledger, heartbeat_to_note(follower), error) ||
        !ledger_commit(follower->ledger, &follower->current, error)) {
        return false;
    }
    start_afresh(follower);
    return true;
}

/* What has been sent on the follower's own connection can only be committed there. */
static bool is_for_crew(const Follower *follower, bool must)
{
    return follower->crew != NULL && follower->first_taken != 0 && !follower->ledger->in_transaction &&
           ((must && crew_is_busy(follower->crew)) ||
            (!must && crew_wants(follower->crew, applier_batch(follower->applier)))) &&
           setback_allows_crew(follower->setback, follower->first_taken, clock_ms());
}

bool follower_pass_on(Follower *follower, bool must, GError **error)
{
    if (!is_for_crew(follower, must)) {
        return !must || follower->first_taken == 0 || follower_commit(follower, error);
    }
    if (!crew_take(follower->crew, follower->applier, &follower->current, heartbeat_to_note(follower), error)) {
        return false;
    }
    start_afresh(follower);
    return true;
}
