#include "spoke/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "proto/verdict.h"
#include "spoke/comparer.h"
#include "spoke/counters.h"
#include "spoke/loader.h"
#include "spoke/provenance.h"
#include "spoke/referee.h"
#include "spoke/renamer.h"
#include "spoke/retrial.h"
#include "spoke/shift.h"
#include "trail/receiver.h"

enum {
    LINGER_MS = 1000, /* how long a batch may grow, on what is there or is known to be coming */
    IDLE_MS = 1000,
};

typedef struct {
    FollowerContext context;
    Ledger *ledger;
    Setback *setback;
    TrailReceiver *receiver;
    ZSTD_DCtx *decompressor;
    Applier *applier;
    Discarder *discarder;
    Roster *roster;     /* NULL before the first cut */
    Pb__Cut *unamended; /* the last cut, while the roster's has amendments */
    bool is_reconciled; /* the ledger is known to agree with the roster's cut */

    Position current;     /* the last transaction that was begun; all before it are taken */
    bool is_skipping;     /* the target has it already */
    bool is_confirmed;    /* the trail has been seen to contain the target's position */
    uint64_t first_taken; /* the first sequence since the last commit, or 0 */
    int64_t first_taken_ms;
    bool roster_changed;
    Mark mark; /* the last since the commit, if its time is not 0 */
    int64_t mark_us;
    bool is_refused; /* the blamed transaction, for one of its changes */
    uint64_t blamed; /* the transaction that a failure outside the pipeline belongs to */
} Follower;

static void report(Follower *follower)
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

static bool read_roster(Follower *follower, const Pb__Cut *cut, GError **error)
{
    Roster *roster = roster_read(follower->ledger, follower->context.policy, cut, error);

    if (roster != NULL) {
        g_clear_pointer(&follower->roster, roster_free);
        follower->roster = roster;
        follower->roster_changed = true;
    }
    return roster != NULL;
}

/* With `looks_afresh`, it forgets what it knows of the target's tables. */
static bool flush(Follower *follower, bool looks_afresh, GError **error)
{
    bool has_discards = false;

    return applier_flush(follower->applier, error) && discarder_flush(follower->discarder, &has_discards, error) &&
           (!(looks_afresh || has_discards) || read_roster(follower, follower->roster->cut, error));
}

/* Between transactions. */
static bool commit(Follower *follower, GError **error)
{
    if (follower->first_taken == 0) {
        return true;
    }
    if (!flush(follower, false, error) ||
        (follower->mark_us != 0 && !roster_awaits_any(follower->roster) &&
         !ledger_note_heartbeat(follower->ledger, follower->mark_us, &follower->mark, error)) ||
        !ledger_commit(follower->ledger, &follower->current, error)) {
        return false;
    }
    follower->first_taken = 0;
    follower->mark_us = 0;
    report(follower);
    return true;
}

/* Changes that the target lacks are no longer to be had, so every table awaits a load. */
static bool bridge_gap(Follower *follower, const BlockHead *head, GError **error)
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
        (follower->roster != NULL && !read_roster(follower, follower->roster->cut, error))) {
        return false;
    }
    if (follower->roster != NULL) {
        report(follower);
    }
    return true;
}

/* Called for each transaction that the trail names, until it names the target's last. If it passes over that, or has
 * another under its sequence, the source was restored together with its trails, and the target holds a past that is no
 * longer true: it starts over. */
static bool confirm_history(Follower *follower, uint64_t sequence, int64_t time_us, GError **error)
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
    bool is_complete = false;

    if (!loader_run(halt, &is_complete, error)) {
        follower->setback->load_failed = true;
        return false;
    }
    return is_complete || read_roster(follower, cut, error);
}

static bool take_snapshot(Follower *follower, const Pb__Cut *cut, GError **error)
{
    const Halt halt = {follower->roster, follower->context.runner, follower->context.link};
    bool sound = false;

    /* What the cut itself changes must hold even if its snapshot does not come. */
    if (follower->ledger->in_transaction && !ledger_commit_in_place(follower->ledger, error)) {
        return false;
    }
    report(follower);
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
           (!has_changed || read_roster(follower, cut, error));
}

static bool take_cut(Follower *follower, const Pb__Cut *cut, const Position *position, GError **error)
{
    follower->blamed = position->sequence;
    follower->is_reconciled = position->sequence > follower->ledger->position.sequence;
    g_clear_pointer(&follower->unamended, message_free);
    if (!confirm_history(follower, position->sequence, position->time_us, error) ||
        !read_roster(follower, cut, error)) {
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
    report(follower);
    return true;
}

static bool reconcile_late(Follower *follower, GError **error)
{
    g_autoptr(Pb__Cut) cut = g_steal_pointer(&follower->unamended);
    bool has_changed = false;

    follower->is_reconciled = true;
    return (cut == NULL || (flush(follower, false, error) && read_roster(follower, cut, error))) &&
           roster_distrust(follower->roster, &has_changed, error) &&
           (!has_changed || read_roster(follower, follower->roster->cut, error));
}

static bool begin_transaction(Follower *follower, const Record *record, GError **error)
{
    Position next = follower->current;

    if (!record_read_begin(record, &next, error) || !confirm_history(follower, next.sequence, next.time_us, error) ||
        (next.sequence == follower->setback->commit_before && !commit(follower, error))) {
        return false;
    }
    follower->is_skipping = next.sequence <= follower->current.sequence;
    if (follower->is_skipping) {
        return true;
    }
    follower->current = next;
    if (follower->first_taken == 0) {
        follower->first_taken = next.sequence;
        follower->first_taken_ms = clock_ms();
    }
    return follower->is_reconciled || reconcile_late(follower, error);
}

static bool await_load(Follower *follower, uint32_t index, const char *why, GError **error)
{
    log_info(follower->ledger->who, "loads %s afresh: %s", follower->roster->cut->plan->tables[index]->label, why);
    follower->roster_changed = true;
    return roster_set_state(follower->roster, index, TABLE_AWAITING, error);
}

static bool take_amendment(Follower *follower, const Record *record, GError **error)
{
    g_autoptr(Pb__Cut) cut = message_copy(follower->roster->cut);

    /* So that an earlier statement's failure is not taken for this one's. */
    if (record_amend(record, cut->plan, error) == NULL || !flush(follower, false, error) ||
        pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return false;
    }
    const bool was_live = follower->roster->entries[record->table].state == TABLE_LIVE;
    follower->unamended = follower->unamended != NULL ? follower->unamended : message_copy(follower->roster->cut);
    follower->is_reconciled = false;
    cut->n_dropped = 0;
    g_clear_pointer(&cut->dropped, g_free);

    follower->blamed = follower->current.sequence;
    if (!read_roster(follower, cut, error) || !follow_names(follower, cut, error) ||
        !roster_amend(follower->roster, record->table, was_live, error)) {
        return false;
    }
    follower->blamed = 0;
    return true;
}

static bool take_sequences(Follower *follower, const Record *record, GError **error)
{
    g_autoptr(Pb__Sequences) news = record_read_message(record, &pb__sequences__descriptor, error);

    if (news == NULL || pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return false;
    }
    const bool sound = counters_advance(follower->ledger, news->sequences, news->n_sequences, error);
    follower->blamed = sound ? 0 : follower->current.sequence;
    return sound;
}

static const Target *find_target(Follower *follower, uint32_t index, GError **error)
{
    /* So that an earlier statement's failure is not taken for this table's. */
    if (pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return NULL;
    }
    const Target *target = roster_need_target(follower->roster, index, error);
    follower->blamed = target == NULL ? follower->current.sequence : 0;
    return target;
}

static bool apply(Follower *follower, const Incoming *incoming, ApplyMode mode, RefereeRuling *ruling, GError **error)
{
    const bool may_be_judged = incoming->record->kind != RECORD_TRUNCATE && applier_goes_alone(incoming->target, mode);
    const Referee referee = {follower->ledger, follower->applier, follower->discarder,
                             may_be_judged ? orders_policies(follower->context.orders) : NULL};

    if (follower->current.sequence == follower->setback->skip) {
        *ruling = RULING_DISCARDED;
        return discarder_take(follower->discarder, incoming, "", "the operator skipped its transaction", error);
    }
    if (may_be_judged && policies_concern(referee.policies, follower->ledger->source, incoming->target->table)) {
        return referee_take(&referee, incoming, ruling, error);
    }
    return applier_take(follower->applier, incoming, mode, error);
}

static bool follow_up(Follower *follower, const Incoming *incoming, RefereeRuling ruling, GError **error)
{
    RosterEntry *entry = &follower->roster->entries[incoming->record->table];

    if (ruling == RULING_NEEDS_LOAD) {
        return await_load(follower, incoming->record->table, "one row is not enough to overwrite what differs", error);
    }
    entry->is_diverged = entry->is_diverged || ruling == RULING_DISCARDED;
    return !entry->is_diverged || ruling == RULING_DISCARDED ||
           discarder_overtake(follower->discarder, incoming, NULL, error);
}

static bool take_change(Follower *follower, const Record *record, GBytes *records, GError **error)
{
    const ApplyMode mode = setback_mode(follower->setback, follower->current.sequence);
    const Target *target = follower->roster->entries[record->table].target;
    const Incoming incoming = {target != NULL ? target : find_target(follower, record->table, error), record, records,
                               &follower->current, false};
    RefereeRuling ruling = RULING_APPLIED;

    if (incoming.target == NULL) {
        return false;
    }
    if (apply(follower, &incoming, mode, &ruling, error)) {
        return follow_up(follower, &incoming, ruling, error);
    }
    /* No batch is under way, so a failure that no statement is tagged with is this change's. */
    follower->is_refused = mode == APPLY_IN_ORDER && error_is(*error, ERROR_CONFLICT);
    follower->blamed = follower->is_refused ? follower->current.sequence : 0;
    return false;
}

/* Someone who waits to hear that all is well has the target's tables looked at afresh. */
static bool take_mark(Follower *follower, const Record *record, GError **error)
{
    follower->mark = record_read_mark(record);
    follower->mark_us = follower->current.time_us;
    return follower->mark.token == 0 || flush(follower, true, error);
}

static bool take_record(void *context, const Record *record, GBytes *records, GError **error)
{
    Follower *follower = context;

    if (record->kind == RECORD_BEGIN) {
        return begin_transaction(follower, record, error);
    }
    if (follower->is_skipping) {
        return true;
    }
    if (record->kind == RECORD_MARK) {
        return take_mark(follower, record, error);
    }
    if (record->kind == RECORD_AMENDMENT || record->kind == RECORD_SEQUENCES) {
        return (record->kind == RECORD_AMENDMENT ? take_amendment : take_sequences)(follower, record, error);
    }
    const Pb__Table *table = record_table(record, follower->roster->cut->plan, error);
    if (table == NULL || follower->roster->entries[record->table].state != TABLE_LIVE) {
        return table != NULL;
    }
    if (record->kind == RECORD_NEEDS_LOAD) {
        g_autofree char *why = g_strndup((const char *)record->body.at, cursor_left(&record->body));
        return await_load(follower, record->table, why, error);
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE &&
        record->kind != RECORD_TRUNCATE) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place among changes", record->kind);
    }
    return take_change(follower, record, records, error);
}

static bool take_block(Follower *follower, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const bool has_gap = head->through.epoch != follower->current.epoch || head->after > follower->current.sequence;
    g_autoptr(Pb__Cut) cut = head->describes ? block_cut(block, error) : NULL;

    if ((head->describes && cut == NULL) || ((has_gap || head->describes) && !commit(follower, error)) ||
        (cut != NULL && !provenance_check(follower->ledger, follower->context.hub, cut, error)) ||
        (has_gap && !bridge_gap(follower, head, error)) ||
        !confirm_history(follower, head->after, head->after_time_us, error)) {
        return false;
    }
    if (cut != NULL) {
        return take_cut(follower, cut, &head->through, error);
    }
    return follower->roster != NULL ? block_visit(block, follower->decompressor, take_record, follower, error)
                                    : error_set(error, ERROR_CORRUPT, "the trail has changes before its first cut");
}

/* How long to wait for the next block before committing what has been taken. */
static int64_t patience_ms(const Follower *follower, const BlockHead *last)
{
    if (follower->first_taken == 0 || last->open) {
        return IDLE_MS;
    }
    return last->has_sequel ? clock_until(follower->first_taken_ms + LINGER_MS) : 0;
}

/* Between transactions. */
static bool take_retrial(Follower *follower, GError **error)
{
    g_autoptr(Pb__Inquiry) inquiry =
        follower->roster != NULL ? g_async_queue_try_pop(follower->context.orders->retrials) : NULL;
    Pb__Reply reply = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    if (inquiry == NULL) {
        return true;
    }
    /* The operator may just have altered a table. */
    const bool sound = read_roster(follower, follower->roster->cut, &failure) &&
                       retrial_run(follower->roster, follower->applier, follower->discarder, inquiry, &reply, &failure);
    reply_conclude(follower->context.link, inquiry, reply, failure);
    /* A retry never stops a spoke. */
    return sound || error_adopt(error, ERROR_RETRY, &failure);
}

static bool follow(Follower *follower, GError **error)
{
    BlockHead last = {0};

    for (;;) {
        const Block *block = NULL;
        if (!trail_receiver_next(follower->receiver, patience_ms(follower, &last), &block, error) ||
            (block != NULL && !take_block(follower, block, error))) {
            return false;
        }
        last = block != NULL ? block->head : last;
        if (block == NULL && follower->first_taken == 0 && !database_check_idle(follower->ledger->database, error)) {
            return false;
        }
        if (!last.open &&
            (applier_was_full(follower->applier) || block == NULL ||
             clock_ms() - follower->first_taken_ms >= LINGER_MS) &&
            !commit(follower, error)) {
            return false;
        }
        if (!last.open && follower->first_taken == 0 && !take_retrial(follower, error)) {
            return false;
        }
    }
}

/* Zero unless the statement that failed was for a single change. */
static Tag failed_change(const Follower *follower)
{
    const Tag tag = pipeline_failed_tag(follower->ledger->pipeline);

    return tag.sequence <= follower->current.sequence ? tag : (Tag){0};
}

static Standstill standstill_of(const Follower *follower)
{
    const uint64_t sequence = failed_change(follower).sequence;

    return (Standstill){follower->ledger->position.sequence, follower->first_taken, follower->current.sequence,
                        sequence != 0 ? sequence : follower->blamed, sequence != 0 || follower->is_refused};
}

/* The table that a single change was refused in, or NULL. */
static const char *refusing_table(const Follower *follower, const GError *failure)
{
    const Tag tag = failed_change(follower);

    return follower->roster != NULL && tag.sequence != 0 && error_is(failure, ERROR_CONFLICT)
               ? follower->roster->cut->plan->tables[tag.table]->label
               : NULL;
}

static void report_suspect(const Follower *follower, const GError *failure)
{
    Pb__Report *report = runner_edit(follower->context.runner);

    g_clear_pointer(&report->suspect, message_free);
    if (refusing_table(follower, failure) != NULL) {
        const Pb__Table *table = follower->roster->cut->plan->tables[failed_change(follower).table];
        report->suspect = MESSAGE_NEW(suspect);
        report->suspect->label = g_strdup(table->label);
        report->suspect->oid = table->oid;
        report->suspect->version = table_version(table);
    }
    runner_publish(follower->context.runner);
}

bool follower_run(const FollowerContext *context, GError **error)
{
    Ledger *ledger = context->ledger;
    g_autoptr(GError) failure = NULL;
    Follower follower = {
        .context = *context,
        .ledger = ledger,
        .setback = context->setback,
        .receiver =
            trail_receiver_open(context->link, runner_latch(context->runner), ledger->source, &ledger->position),
        .decompressor = ZSTD_createDCtx(),
        .applier = applier_new(ledger, context->batch_bytes),
        .current = ledger->position,
    };

    follower.discarder = discarder_new(ledger);
    follow(&follower, &failure);
    const Standstill standstill = standstill_of(&follower);
    const char *refusing = context->orders->is_excused ? refusing_table(&follower, failure) : NULL;
    if (refusing != NULL) {
        log_error(ledger->who, "sets a table aside for its repair", failure);
        *context->set_aside = g_strdup(refusing);
    }
    const bool goes_on = refusing != NULL ||
                         (!error_is(failure, ERROR_RETRY) && setback_take(context->setback, &standstill)) ||
                         error_pass(error, &failure);
    if (!goes_on && !error_is(*error, ERROR_RETRY)) {
        report_suspect(&follower, *error);
    }
    message_free(follower.unamended);
    discarder_free(follower.discarder);
    applier_free(follower.applier);
    g_clear_pointer(&follower.roster, roster_free);
    ZSTD_freeDCtx(follower.decompressor);
    trail_receiver_close(follower.receiver);
    return goes_on;
}
