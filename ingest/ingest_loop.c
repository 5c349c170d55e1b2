#include "ingest/ingest_loop.h"

#include "base/clock.h"
#include "ingest/copy/copy_writer.h"
#include "net/replies.h"
#include "plan/feed_config.h"
#include "proto/message.h"
#include "target/apply/parallel_worker.h"

enum {
    MAX_BATCH_MS = 1000, /* how long a batch may grow while the feed has more */
    IDLE_CHECK_MS = 1000,
    END_CHECK_MS = 20,
    TABLES_CHECK_MS = 1000,
    POSITION_COMMIT_MS = 3000 /* how often a position is committed that only records without changes have moved */
};

typedef struct {
    const IngestWork *work;
    Target *target;
    FeedReader *reader;
    CopyWriter *writer;
    GBytes *feed_position; /* as committed */
    int64_t committed_ms;

    Position current;     /* of the last transaction that was taken */
    uint64_t first_taken; /* since the last commit; 0 for none */
    int64_t first_taken_ms;
    uint64_t first_hash;
    uint64_t changes; /* since the last commit */
    FeedPlace place;  /* of the last change */
    bool is_loading;  /* that was a snapshot row */
    uint64_t blamed;  /* the transaction whose change has failed, if the driver cannot tell */

    uint64_t ending_token; /* the token of `wait` that the reader's end was found for */
    uint64_t reached_token;

    GPtrArray *named_tables; /* as from feed_settings_named_tables() */
    int64_t tables_due_ms;
    bool has_missed_none; /* once true, it stays so while the settings are the same */
} IngestLoop;

static void report_discards(const IngestLoop *loop, Pb__Report *report)
{
    const GPtrArray *discards = copy_writer_discards(loop->writer);

    while (report->n_discards > 0) {
        message_free(report->discards[--report->n_discards]);
    }
    g_clear_pointer(&report->discards, g_free);
    for (guint i = 0; i < discards->len; i++) {
        MESSAGE_APPEND(report, discards, (Pb__TableDiscards *)message_copy(discards->pdata[i]));
    }
}

static Pb__FeedProgress *edit_progress(Pb__Report *report)
{
    return report->feed = report->feed != NULL ? report->feed : MESSAGE_NEW(feed_progress);
}

static void report_progress(const IngestLoop *loop, bool is_behind, int64_t lag_us)
{
    const Position *position = &loop->target->position;
    Pb__Report *report = runner_edit(loop->work->runner);
    Pb__FeedProgress *feed = edit_progress(report);

    position_to_message(position, report->position);
    report->state = loop->is_loading && is_behind ? PB__STATE__LOADING : PB__STATE__STREAMING;
    report_discards(loop, report);
    report->has_target_state = true;
    feed->transactions = position->sequence;
    feed->changes = loop->work->retry->changes;
    feed->scn = position->lsn;
    feed->committed_us = position->time_us;
    feed->is_behind = is_behind;
    feed->lag_us = lag_us;
    feed->reached_token = MAX(feed->reached_token, loop->reached_token);
    if (loop->place.stream != NULL) {
        message_take_text(&feed->place, feed_place_text(&loop->place));
    }
    runner_publish(loop->work->runner);
}

/* Sets `*problem` if a table that is to be written has missed changes. */
static bool find_missed(IngestLoop *loop, GError **problem, GError **error)
{
    OracleTables *tables = oracle_tables_read(loop->target, loop->work->settings, error);

    if (tables == NULL) {
        return false;
    }
    loop->has_missed_none = oracle_tables_check_missed(tables, problem);
    oracle_tables_free(tables);
    return true;
}

/* Ingest goes on despite these tables, because their first rows or a snapshot may still come. */
static bool report_tables(IngestLoop *loop, GError **error)
{
    g_autoptr(GPtrArray) labels = loop->target->driver->feed->find_missing(loop->target, loop->named_tables, error);
    g_autoptr(GError) problem = NULL;

    if (labels == NULL || (!loop->has_missed_none && !find_missed(loop, &problem, error))) {
        return false;
    }
    Pb__FeedProgress *feed = edit_progress(runner_edit(loop->work->runner));
    message_take_text(&feed->problem, g_strdup(problem != NULL ? problem->message : ""));
    message_clear_texts(&feed->missing, &feed->n_missing);
    for (guint i = 0; i < labels->len; i++) {
        MESSAGE_APPEND(feed, missing, g_strdup(labels->pdata[i]));
    }
    runner_publish(loop->work->runner);
    loop->tables_due_ms = clock_ms() + TABLES_CHECK_MS;
    return true;
}

/* Commits the transactions that were taken, with the feed's position. `is_behind` if more are waiting. */
static bool commit(IngestLoop *loop, bool is_behind, GError **error)
{
    Target *target = loop->target;
    const FeedCheckpoint checkpoint = feed_reader_checkpoint(loop->reader);
    g_autoptr(GBytes) position = checkpoint.position;
    g_autoptr(GBytes) history = checkpoint.history;
    const bool has_taken = loop->first_taken != 0;

    loop->committed_ms = clock_ms();
    if (!has_taken && checkpoint.history_count == 0 && loop->feed_position != NULL &&
        g_bytes_equal(position, loop->feed_position)) {
        return true;
    }
    if (!copy_writer_flush(loop->writer, error) ||
        !target->driver->feed->write_position(target, position, history, checkpoint.history_count, FEED_HISTORY_LENGTH,
                                              error) ||
        !target->driver->commit(target, &loop->current, NULL, error)) {
        return false;
    }
    g_clear_pointer(&loop->feed_position, g_bytes_unref);
    loop->feed_position = g_bytes_ref(position);
    loop->work->retry->changes += loop->changes;
    loop->first_taken = loop->changes = 0;
    if (has_taken) {
        report_progress(loop, is_behind,
                        loop->current.time_us != 0 ? MAX(g_get_real_time() - loop->current.time_us, 0) : 0);
    }
    return feed_reader_release(loop->reader, position, error);
}

/* Call when the feed has been read without a failure, up to a commit or to its end. */
static void note_recovery(const IngestLoop *loop)
{
    if (retry_state_has_recovered(&loop->work->retry->retry, loop->target->position.sequence, false)) {
        runner_recovered(loop->work->runner);
    }
}

static bool write_changes(IngestLoop *loop, GError **error)
{
    const FeedEvent *event = NULL;

    while (feed_reader_next_change(loop->reader, &event, &loop->place, error)) {
        if (!(event != NULL ? copy_writer_add(loop->writer, event, &loop->place, error)
                            : copy_writer_end(loop->writer, error))) {
            /* A batch that fails has changes of several transactions. */
            loop->blamed = copy_writer_failed_alone(loop->writer) ? loop->current.sequence : 0;
            return false;
        }
        if (event == NULL) {
            return true;
        }
        loop->is_loading = event->kind == FEED_SNAPSHOT_ROW;
        loop->changes++;
    }
    return false;
}

static bool apply_transaction(IngestLoop *loop, const FeedTransaction *transaction, GError **error)
{
    const IngestRetry *retry = loop->work->retry;
    const uint64_t sequence = loop->current.sequence + 1;
    const TransactionPlan plan = {
        .position = {.sequence = sequence, .lsn = transaction->scn, .time_us = transaction->time_us},
        .mode = retry_state_mode(&retry->retry, sequence),
        .is_skipped = transaction->hash == retry->skip_hash,
        .has_failed = sequence == retry->retry.commit_before,
    };

    loop->current = plan.position;
    if (loop->first_taken == 0) {
        loop->first_taken = sequence;
        loop->first_taken_ms = clock_ms();
        loop->first_hash = transaction->hash;
    }
    copy_writer_begin(loop->writer, transaction, &plan);
    return write_changes(loop, error);
}

static bool retry_discards(IngestLoop *loop, GError **error)
{
    g_autoptr(Pb__AgentRequest) request = mailbox_take(loop->work->discard_retries);
    Pb__Reply reply = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    if (request == NULL) {
        return true;
    }
    const bool ok = copy_writer_retry_discards(loop->writer, request, &reply, &failure);
    g_autoptr(Connection) conn = runner_connection(loop->work->runner);
    report_progress(loop, false, 0);
    if (conn != NULL) {
        reply_send_last(conn, request, reply, failure);
    }
    /* A retry never stops ingest. */
    return ok || error_adopt(error, ERROR_RETRY, &failure);
}

static bool serve_wait(IngestLoop *loop, GError **error)
{
    const uint64_t token = *loop->work->wait_token;

    if (loop->ending_token > loop->reached_token && feed_reader_has_reached_end(loop->reader)) {
        if (!commit(loop, false, error) || !report_tables(loop, error)) {
            return false;
        }
        loop->reached_token = loop->ending_token;
        loop->work->retry->retry.failed_at = 0;
        note_recovery(loop);
        report_progress(loop, false, 0);
    }
    /* One end at a time, so that a `wait` that keeps coming does not hold up an earlier one. */
    if (loop->ending_token > loop->reached_token || token <= loop->ending_token) {
        return true;
    }
    loop->ending_token = token;
    return feed_reader_find_end(loop->reader, error);
}

/* How long to wait for the next transaction. */
static int64_t wait_ms(const IngestLoop *loop)
{
    return loop->first_taken != 0 ? 0 : loop->ending_token > loop->reached_token ? END_CHECK_MS : IDLE_CHECK_MS;
}

static bool when_idle(IngestLoop *loop, GError **error)
{
    const bool has_taken = loop->first_taken != 0;

    if ((has_taken || clock_ms() - loop->committed_ms >= POSITION_COMMIT_MS) && !commit(loop, false, error)) {
        return false;
    }
    if (!has_taken) {
        report_progress(loop, false, 0);
    }
    note_recovery(loop);
    return has_taken || loop->target->driver->check_idle(loop->target, error);
}

static bool after_transaction(IngestLoop *loop, GError **error)
{
    const uint64_t failed = loop->work->retry->retry.commit_before;

    /* A transaction that has failed before is committed alone, so that a later failure does not take it back. */
    if (clock_ms() - loop->first_taken_ms < MAX_BATCH_MS && loop->current.sequence + 1 != failed &&
        loop->current.sequence != failed) {
        return true;
    }
    if (!commit(loop, true, error)) {
        return false;
    }
    note_recovery(loop);
    return true;
}

static bool between_batches(IngestLoop *loop, GError **error)
{
    return retry_discards(loop, error) && (clock_ms() < loop->tables_due_ms || report_tables(loop, error));
}

/* Only ever fails. */
static bool apply_feed(IngestLoop *loop, GError **error)
{
    const FeedTransaction *transaction = NULL;
    g_autoptr(GError) failure = NULL;

    while (serve_wait(loop, error) && (loop->first_taken != 0 || between_batches(loop, error))) {
        if (!feed_reader_next(loop->reader, wait_ms(loop), &transaction, &failure)) {
            /* The transactions before a bad record are good. */
            return (latch_is_cancelled(runner_latch(loop->work->runner)) || commit(loop, false, error)) &&
                   error_pass(error, &failure);
        }
        if (!(transaction != NULL ? apply_transaction(loop, transaction, error) && after_transaction(loop, error)
                                  : when_idle(loop, error))) {
            return false;
        }
    }
    return false;
}

/* Returns whether the next try may get further. If not, it takes over `*cause`. */
static bool handle_failure(const IngestLoop *loop, GError **cause, GError **error)
{
    IngestRetry *retry = loop->work->retry;
    const uint64_t placed = loop->target->driver->failure(loop->target).change.sequence;
    const FailurePoint point = {loop->target->position.sequence, loop->first_taken, loop->current.sequence,
                                placed != 0 ? placed : loop->blamed,
                                placed != 0 || (loop->blamed != 0 && copy_writer_may_skip(loop->writer))};

    if (error_is(*cause, ERROR_RETRY)) {
        return error_pass(error, cause);
    }
    /* The feed or the copy as a whole is at fault. That is over at the next transaction, or at the end of the feed. */
    if (loop->first_taken == 0) {
        retry->failed_hash = loop->reader != NULL ? feed_reader_failed_hash(loop->reader) : 0;
        retry->retry.is_skippable = retry->failed_hash != 0;
        retry->retry.failed_at = point.committed + 1;
        return error_pass(error, cause);
    }
    /* Before it stops, the transaction is tried alone, so that the error can say more. */
    if (placed != 0 && retry->retry.commit_before != placed) {
        retry->retry.commit_before = placed;
        return true;
    }
    if (retry_state_add_failure(&retry->retry, &point)) {
        return true;
    }
    retry->failed_hash = loop->first_hash;
    return error_pass(error, cause);
}

static bool add_history(void *reader, Cursor history, GError **error)
{
    return feed_reader_add_history(reader, history, error);
}

static bool open_parts(IngestLoop *loop, GError **error)
{
    const IngestWork *work = loop->work;
    Target *target = loop->target;

    if (!target->driver->read_position(target, error) ||
        !target->driver->feed->read_position(target, &loop->feed_position, error)) {
        return false;
    }
    loop->current = target->position;
    loop->writer = copy_writer_open(
        &(CopyWriterOptions){target, work->feed->format, work->settings, work->policies, &work->retry->ddl}, error);
    if (loop->writer == NULL) {
        return false;
    }
    report_progress(loop, false, 0);
    loop->reader = feed_reader_open(&(FeedReaderOptions){.feed = work->feed,
                                                         .who = target->who,
                                                         .directory = work->directory,
                                                         .latch = runner_latch(work->runner),
                                                         .position = loop->feed_position,
                                                         .gap = &work->retry->gap,
                                                         .skip_hash = work->retry->skip_hash},
                                    error);
    return loop->reader != NULL && target->driver->feed->read_history(target, add_history, loop->reader, error);
}

bool ingest_loop_run(const IngestWork *work, GError **error)
{
    const TargetDriver *driver = work->target_options->driver;
    g_autoptr(GPtrArray) named_tables = feed_settings_named_tables(work->settings);
    IngestLoop loop = {work, driver->open(work->target_options, runner_latch(work->runner), error),
                       .committed_ms = clock_ms(), .named_tables = named_tables};
    g_autoptr(GError) cause = NULL;

    if (loop.target == NULL) {
        return false;
    }
    const bool goes_on =
        (open_parts(&loop, &cause) && apply_feed(&loop, &cause)) || handle_failure(&loop, &cause, error);
    g_clear_pointer(&loop.writer, copy_writer_close);
    g_clear_pointer(&loop.reader, feed_reader_close);
    g_clear_pointer(&loop.feed_position, g_bytes_unref);
    driver->close(loop.target, close_mode_for(work->runner));
    return goes_on;
}

bool ingest_retry_skip(IngestRetry *retry)
{
    if (retry->gap == FEED_GAP_FOUND) {
        retry->gap = FEED_GAP_SKIPPED;
        return true;
    }
    retry->skip_hash = retry->retry.is_skippable ? retry->failed_hash : 0;
    return retry->skip_hash != 0;
}
