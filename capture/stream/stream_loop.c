#include "capture/stream/stream_loop.h"

#include "base/clock.h"
#include "capture/stream/commit_batching.h"
#include "capture/stream/decoder.h"
#include "capture/stream/seen_transactions.h"
#include "capture/stream/trail_syncer.h"

enum {
    /* Once the arriving commits are this old, the loop naps between bursts of reading. */
    NAP_FROM_US = 5000,
    /* Once they are this old, large blocks help the hub and the spokes more than early ones do. */
    BACKLOG_FROM_US = 100000,
    BACKLOG_GATHER_US = 200000,
    SHORTEST_NAP_US = 200,

    ACKNOWLEDGE_MS = 100, /* at most this often, unless the server asks */
    AWAITED_MS = 5,
    ALIVE_MS =
        500, /* how often to reply unasked, because the loop misses the server's requests while it is not reading */
    ADVANCE_MS = 1000, /* an idle source's position is recorded at most this often */
    EVENTS_PER_ROUND = 4096,

    LOOK_AHEAD_MS = 300,
    LOOK_AHEAD_BYTES = 4 << 20,
};

typedef struct {
    StreamLoopContext context;
    Latch *latch;
    TrailSyncer *syncer;
    BlockEncoder encoder;
    BlockBuilder builder;
    Decoder *decoder;
    SeenTransactions *seen;
    CommitBatching batching;

    int64_t source_now_us;
    int64_t commit_us; /* of the transaction being read, or the last */
    int64_t behind_us; /* how old that is; 0 once the server has caught up */
    uint64_t read_lsn; /* every commit that starts before this has been read */
    uint64_t acknowledged_lsn;
    uint64_t awaited_lsn; /* the source waits to hear that this is synced */
    int64_t acknowledged_ms;
    int64_t flushed_us;
    int64_t reported_ms;
    int64_t reported_lag_us;
    bool has_recovered;
} StreamLoop;

static bool has_backlog(const StreamLoop *loop)
{
    return loop->behind_us >= BACKLOG_FROM_US;
}

static bool check_threads(const StreamLoop *loop, GError **error)
{
    g_autoptr(GError) failure = NULL;

    return trail_syncer_check(loop->syncer, error) &&
           (thread_check(loop->context.control, &failure) || stream_outlasts(loop->context.stream, &failure, error));
}

static uint64_t synced_lsn(const StreamLoop *loop)
{
    const Position synced = trail_readable(trail_writer_trail(loop->context.writer));
    return MAX(synced.lsn, loop->context.start.lsn);
}

static bool acknowledge(StreamLoop *loop, GError **error)
{
    loop->acknowledged_lsn = synced_lsn(loop);
    loop->acknowledged_ms = clock_ms();
    return stream_acknowledge(loop->context.stream, loop->acknowledged_lsn, error);
}

static bool wait_without_reading(StreamLoop *loop, GError **error)
{
    return check_threads(loop, error) && (clock_ms() - loop->acknowledged_ms < ALIVE_MS || acknowledge(loop, error)) &&
           latch_wait(loop->latch, ACKNOWLEDGE_MS, error);
}

static bool take_block(void *context, const Block *block, GError **error)
{
    StreamLoop *loop = context;

    while (!trail_syncer_has_room(loop->syncer)) {
        if (!wait_without_reading(loop, error)) {
            return false;
        }
    }
    trail_syncer_add(loop->syncer, block);
    loop->flushed_us = g_get_monotonic_time();
    return true;
}

static bool place_cuts(StreamLoop *loop, uint64_t lsn, GError **error)
{
    uint64_t read_lsn = 0;

    for (Pb__Cut *cut = NULL; (cut = cut_queue_take(loop->context.cut_queue, lsn, &read_lsn)) != NULL;) {
        if (!decoder_cut(loop->decoder, cut, read_lsn, MAX(loop->source_now_us - loop->behind_us, loop->commit_us),
                         error)) {
            return false;
        }
    }
    return true;
}

/* Shows the gate the transactions that follow the present one. */
static bool look_ahead(StreamLoop *loop, StreamGate *gate, GError **error)
{
    const int64_t deadline_ms = clock_ms() + LOOK_AHEAD_MS;
    bool needs_more = true;
    bool ok = true;

    for (size_t bytes = 0; ok && needs_more && bytes < LOOK_AHEAD_BYTES && clock_ms() < deadline_ms;) {
        StreamEvent event = {0};
        PgoutputMessage message = {0};

        ok = stream_peek(loop->context.stream, &event, error) &&
             (event.kind != STREAM_NOTHING || stream_wait(loop->context.stream, clock_until(deadline_ms), error));
        if (ok && event.kind == STREAM_DATA) {
            bytes += sizeof event + cursor_left(&event.data);
            ok = pgoutput_parse(event.data, &message, error);
            needs_more =
                !ok || message.kind != PGOUTPUT_BEGIN || stream_gate_look_ahead(gate, message.xid, message.lsn);
        }
    }
    stream_gate_end_look_ahead(gate);
    return ok;
}

/* The gate is asked first, because a cut is queued before the gate opens for it. */
static bool wait_for_cuts(StreamLoop *loop, const PgoutputMessage *begin, GError **error)
{
    StreamGate *gate = cut_queue_gate(loop->context.cut_queue);

    for (;;) {
        const GateAction action = stream_gate_enter(gate, begin->xid, begin->lsn);
        if (!place_cuts(loop, begin->lsn, error)) {
            return false;
        }
        if (action == GATE_PASS && decoder_has_plan(loop->decoder)) {
            return true;
        }
        if (!block_builder_flush(&loop->builder, error) ||
            !(action == GATE_LOOK_AHEAD ? look_ahead(loop, gate, error) : wait_without_reading(loop, error))) {
            return false;
        }
    }
}

static bool take_data(StreamLoop *loop, const StreamEvent *event, GError **error)
{
    PgoutputMessage message = {.lsn = event->lsn};

    if (!pgoutput_parse(event->data, &message, error)) {
        return false;
    }
    if (message.kind == PGOUTPUT_BEGIN) {
        if (!wait_for_cuts(loop, &message, error)) {
            return false;
        }
        loop->commit_us = message.time_us;
    } else if (message.kind == PGOUTPUT_COMMIT) {
        loop->read_lsn = MAX(loop->read_lsn, message.lsn);
        loop->batching.commits++;
    }
    if (decoder_in_transaction(loop->decoder)) {
        loop->behind_us = event->sent_us - loop->commit_us;
    }
    seen_transactions_take(loop->seen, &message);
    return decoder_take(loop->decoder, &message, error);
}

/* Records in the trail that the source has written only changes that are not replicated. The slot may move past those
 * only after that, or it would seem to be ahead of the trail. */
static bool advance(StreamLoop *loop, bool (*flush)(BlockBuilder *, GError **), GError **error)
{
    return decoder_in_transaction(loop->decoder) || !decoder_has_plan(loop->decoder) ||
           loop->read_lsn <= loop->builder.committed.lsn ||
           (decoder_advance(loop->decoder, loop->read_lsn, loop->source_now_us - loop->behind_us, error) &&
            flush(&loop->builder, error));
}

static bool take_keepalive(StreamLoop *loop, const StreamEvent *event, GError **error)
{
    if (!decoder_in_transaction(loop->decoder)) {
        loop->read_lsn = MAX(loop->read_lsn, event->lsn);
        loop->behind_us = 0;
    }
    /* The backlog reader, and a server that is shutting down, wait until all that was sent is acknowledged. */
    if (!event->wants_reply) {
        return true;
    }
    bool (*const flush)(BlockBuilder *, GError **) =
        event->more_follows ? block_builder_flush_early : block_builder_flush;
    const bool replied = advance(loop, flush, error) && flush(&loop->builder, error) && acknowledge(loop, error);
    loop->awaited_lsn = loop->builder.committed.lsn;
    return replied;
}

static void report(StreamLoop *loop)
{
    const int64_t lag_us = has_backlog(loop) ? loop->behind_us : 0;

    if (lag_us != loop->reported_lag_us && (lag_us == 0 || clock_ms() - loop->reported_ms >= ALIVE_MS)) {
        runner_edit(loop->context.runner)->lag_us = loop->reported_lag_us = lag_us;
        runner_publish(loop->context.runner);
        loop->reported_ms = clock_ms();
    }
    /* Recovery is reported only after progress. Otherwise a stream that always fails at the same change would seem to
     * recover with every try. */
    const bool has_nothing_to_do =
        loop->read_lsn >= loop->context.server_lsn && loop->builder.current.sequence == loop->context.start.sequence;
    if (!loop->has_recovered && (synced_lsn(loop) > loop->context.start.lsn || has_nothing_to_do)) {
        loop->has_recovered = true;
        runner_recovered(loop->context.runner);
    }
}

static bool acknowledgement_is_due(const StreamLoop *loop, int64_t now_ms)
{
    const int64_t silent_ms = now_ms - loop->acknowledged_ms;

    return silent_ms >= ALIVE_MS || (synced_lsn(loop) > loop->acknowledged_lsn &&
                                     (silent_ms >= ACKNOWLEDGE_MS || loop->acknowledged_lsn < loop->awaited_lsn));
}

/* For how much longer to collect commits before they are shipped. */
static int64_t gathering_us(const StreamLoop *loop)
{
    return loop->flushed_us + (has_backlog(loop) ? BACKLOG_GATHER_US : loop->batching.gather_us) -
           g_get_monotonic_time();
}

static bool do_periodic_work(StreamLoop *loop, GError **error)
{
    const int64_t now_us = g_get_monotonic_time();

    commit_batching_update(&loop->batching, now_us);
    report(loop);
    return check_threads(loop, error) &&
           (decoder_in_transaction(loop->decoder) || place_cuts(loop, loop->read_lsn, error)) &&
           (gathering_us(loop) > 0 || block_builder_flush(&loop->builder, error)) &&
           ((now_us - loop->flushed_us) / 1000 < ADVANCE_MS || advance(loop, block_builder_flush, error)) &&
           (!acknowledgement_is_due(loop, clock_ms()) || acknowledge(loop, error));
}

static int64_t longest_wait_ms(const StreamLoop *loop)
{
    if (loop->acknowledged_lsn < loop->awaited_lsn) {
        return AWAITED_MS;
    }
    if (block_builder_has_commits(&loop->builder)) {
        return MAX(gathering_us(loop), 0) / 1000 + 1;
    }
    return loop->acknowledged_lsn < loop->read_lsn ? ACKNOWLEDGE_MS : ADVANCE_MS;
}

static bool wait_for_events(StreamLoop *loop, size_t burst_events, GError **error)
{
    const int64_t nap_us = loop->behind_us >= NAP_FROM_US ? INT64_MAX : gathering_us(loop);

    if (burst_events > 0 && nap_us >= SHORTEST_NAP_US) {
        stream_nap(loop->context.stream, nap_us);
        return true;
    }
    return stream_wait(loop->context.stream, longest_wait_ms(loop), error);
}

static bool read_events(StreamLoop *loop, GError **error)
{
    StreamEvent event;
    size_t burst_events = 0;

    while (
        (decoder_in_transaction(loop->decoder) || stream_restart_if_due(loop->context.stream, loop->read_lsn, error)) &&
        stream_next(loop->context.stream, &event, error)) {
        if (event.kind == STREAM_NOTHING) {
            if (!do_periodic_work(loop, error) || !wait_for_events(loop, burst_events, error)) {
                return false;
            }
            burst_events = 0;
            continue;
        }
        loop->source_now_us = event.sent_us;
        if (!(event.kind == STREAM_DATA ? take_data(loop, &event, error) : take_keepalive(loop, &event, error)) ||
            (++burst_events % EVENTS_PER_ROUND == 0 && !do_periodic_work(loop, error))) {
            return false;
        }
    }
    return false;
}

bool stream_loop_run(const StreamLoopContext *context, GError **error)
{
    StreamLoop loop = {
        .context = *context,
        .latch = runner_latch(context->runner),
        .encoder = block_encoder_new(COMPRESS_FAST),
        .source_now_us = context->server_time_us,
        .read_lsn = context->start.lsn,
    };
    CatalogProbe *probe = catalog_probe_new(context->capture, loop.latch);

    loop.builder = block_builder_new(&loop.encoder, &context->start, take_block, &loop);
    loop.decoder = decoder_new(&loop.builder, context->current_plan, context->capture->mark_prefix, probe);
    loop.syncer = trail_syncer_start(context->writer, &context->capture->trail, context->runner);
    loop.seen = seen_transactions_load(context->capture, &context->start);
    read_events(&loop, error);
    trail_syncer_free(loop.syncer);
    const Position synced = trail_readable(trail_writer_trail(context->writer));
    stream_acknowledge_last(context->stream, synced_lsn(&loop));
    seen_transactions_save(loop.seen, &synced);
    seen_transactions_free(loop.seen);
    decoder_free(loop.decoder);
    catalog_probe_free(probe);
    block_builder_clear(&loop.builder);
    block_encoder_clear(&loop.encoder);
    return false;
}
