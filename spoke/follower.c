#include "spoke/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "proto/verdict.h"
#include "spoke/follower_state.h"
#include "spoke/loops.h"
#include "spoke/object_names.h"
#include "spoke/provenance.h"
#include "spoke/replica_identity.h"
#include "spoke/retrial.h"

enum {
    LINGER_MS = 1000, /* how long a batch may grow, on what is there or is known to be coming */
    IDLE_MS = 1000,
    LOOK_MS = 5, /* at a crew that is busy */
};

static bool admit_cut(const Follower *follower, Pb__Cut *cut, GError **error)
{
    const FollowerContext *context = &follower->context;

    return provenance_check(follower->ledger, context->hub, cut, error) &&
           loops_check(follower->ledger, context->runner, context->link, cut, error);
}

static bool take_block(Follower *follower, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const bool has_gap = head->through.epoch != follower->current.epoch || head->after > follower->current.sequence;
    g_autoptr(Pb__Cut) cut = head->describes ? block_cut(block, error) : NULL;

    if ((head->describes && cut == NULL) || ((has_gap || head->describes) && !follower_commit(follower, error)) ||
        (cut != NULL && !admit_cut(follower, cut, error)) || (has_gap && !follower_bridge_gap(follower, head, error)) ||
        !follower_confirm_history(follower, head->after, head->after_time_us, error)) {
        return false;
    }
    if (cut != NULL) {
        return follower_take_cut(follower, cut, &head->through, error);
    }
    return follower->roster != NULL ? block_visit(block, follower->decompressor, follower_take_record, follower, error)
                                    : error_set(error, ERROR_CORRUPT, "the trail has changes before its first cut");
}

/* How long to wait for the next block before committing what has been taken. */
static int64_t patience_ms(const Follower *follower, const BlockHead *last)
{
    if (follower->first_taken == 0 || last->open) {
        return follower_has_lots(follower) ? LOOK_MS : IDLE_MS;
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
    const bool sound = follower_join(follower, &failure) &&
                       follower_read_roster(follower, follower->roster->cut, &failure) &&
                       retrial_run(follower->roster, follower->applier, follower->discarder, inquiry, &reply, &failure);
    reply_conclude(follower->context.link, inquiry, reply, failure);
    /* A retry never stops a spoke. */
    return sound || error_adopt(error, ERROR_RETRY, &failure);
}

/* Returns true after a huge row, since libpq gives back its buffers only when a connection is closed. */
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
        follower->had_huge_row |= block != NULL && block_has_huge_row(block);
        if (!follower_look(follower, error)) {
            return false;
        }
        if (block == NULL && follower->first_taken == 0 && !database_check_idle(follower->ledger->database, error)) {
            return false;
        }
        if (!last.open &&
            (applier_was_full(follower->applier) || block == NULL ||
             clock_ms() - follower->first_taken_ms >= LINGER_MS) &&
            !follower_pass_on(follower, true, error)) {
            return false;
        }
        if (!last.open && follower->first_taken == 0 && !take_retrial(follower, error)) {
            return false;
        }
        if (follower->had_huge_row && !last.open && follower->first_taken == 0) {
            return follower_join(follower, error);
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

    /* A value may be too large for an index until the table has the source's compression. */
    return follower->roster != NULL && tag.sequence != 0 &&
                   (error_is(failure, ERROR_CONFLICT) ||
                    database_failed_with(follower->ledger->database, PROGRAM_LIMIT_EXCEEDED))
               ? roster_table(follower->roster, tag.table)->label
               : NULL;
}

static void report_suspect(const Follower *follower, const GError *failure)
{
    Pb__Report *report = runner_edit(follower->context.runner);

    g_clear_pointer(&report->suspect, message_free);
    if (refusing_table(follower, failure) != NULL) {
        const Pb__Table *table = roster_table(follower->roster, failed_change(follower).table);
        report->suspect = MESSAGE_NEW(suspect);
        report->suspect->label = g_strdup(table->label);
        report->suspect->oid = table->oid;
        report->suspect->version = table_version(table);
    }
    runner_publish(follower->context.runner);
}

/* Returns whether the next try may get further. If not, it takes over `*failure`. */
static bool take_failure(Follower *follower, GError **failure, GError **error)
{
    const FollowerContext *context = &follower->context;
    const Standstill standstill = standstill_of(follower);

    if (follower_has_lots(follower) && !latch_is_cancelled(runner_latch(context->runner))) {
        log_error(follower->ledger->who, "goes on with one connection for a while", *failure);
        setback_go_alone(follower->setback, follower->current.sequence, clock_ms());
        return true;
    }
    if (context->orders->is_excused && refusing_table(follower, *failure) != NULL) {
        log_error(follower->ledger->who, "sets a table aside for its repair", *failure);
        *context->set_aside = g_strdup(refusing_table(follower, *failure));
        return true;
    }
    if (error_is(*failure, ERROR_RETRY)) {
        return error_pass(error, failure);
    }
    const Tag tag = failed_change(follower);
    if (tag.sequence != 0 && object_names_were_unknown(follower->ledger, roster_table(follower->roster, tag.table))) {
        *context->set_aside = g_strdup(roster_table(follower->roster, tag.table)->label);
        log_info(follower->ledger->who, "loads %s again: a value names an object that the target lacks",
                 *context->set_aside);
        return true;
    }
    if (!follower->setback->lacks_identity && !follower->setback->load_failed &&
        replica_identity_was_missed(follower->ledger)) {
        follower->setback->lacks_identity = true;
        follower->setback->failed_at = MAX(standstill.last_taken, standstill.committed + 1);
        return true;
    }
    if (setback_take(follower->setback, &standstill)) {
        return true;
    }
    report_suspect(follower, *failure);
    return error_pass(error, failure);
}

bool follower_run(const FollowerContext *context, GError **error)
{
    Ledger *ledger = context->ledger;
    const size_t workers = MAX(context->orders->workers, 1);
    const size_t batch_bytes = crew_batch_bytes(context->batch_bytes, workers);
    g_autoptr(GError) failure = NULL;
    Follower follower = {
        .context = *context,
        .ledger = ledger,
        .setback = context->setback,
        .receiver =
            trail_receiver_open(context->link, runner_latch(context->runner), ledger->source, &ledger->position),
        .decompressor = ZSTD_createDCtx(),
        .applier = applier_new(ledger, batch_bytes),
        .discarder = discarder_new(ledger),
        .crew = workers > 1 ? crew_new(ledger, context->dsn, context->runner, workers, batch_bytes) : NULL,
        .current = ledger->position,
    };

    const bool goes_on = follow(&follower, &failure) || take_failure(&follower, &failure, error);
    g_clear_pointer(&follower.crew, crew_free);
    message_free(follower.unamended);
    discarder_free(follower.discarder);
    applier_free(follower.applier);
    g_clear_pointer(&follower.roster, roster_free);
    ZSTD_freeDCtx(follower.decompressor);
    trail_receiver_close(follower.receiver);
    return goes_on;
}
