#include "capture/pump.h"

#include "base/clock.h"
#include "capture/decoder.h"
#include "capture/syncer.h"
#include "capture/tempo.h"

enum {
    /* Once the commits that come are this old, we nap between gulps. */
    PACE_FROM_US = 5000,
    /* And once they are this old, everyone downstream does better with large blocks than with early ones. */
    BACKLOG_FROM_US = 100000,
    BACKLOG_GATHER_US = 200000,
    SHORTEST_NAP_US = 200,

    ACKNOWLEDGE_MS = 100, /* at most this often, unless the server asks */
    AWAITED_MS = 5,
    ALIVE_MS = 500,    /* while we are not reading, and would miss its asking */
    ADVANCE_MS = 1000, /* an idle source's position is recorded at most this often */
    EVENTS_PER_ROUND = 4096,
};

typedef struct {
    PumpContext context;
    Latch *latch;
    Syncer *syncer;
    Press press;
    Packer packer;
    Decoder *decoder;
    Tempo tempo;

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
} Pump;

static bool has_backlog(const Pump *pump)
{
    return pump->behind_us >= BACKLOG_FROM_US;
}

static bool check_threads(const Pump *pump, GError **error)
{
    return syncer_check(pump->syncer, error) && worker_check(pump->context.control, error);
}

static uint64_t synced_lsn(const Pump *pump)
{
    const Position synced = trail_readable(trail_writer_trail(pump->context.writer));
    return MAX(synced.lsn, pump->context.start.lsn);
}

static bool acknowledge(Pump *pump, GError **error)
{
    pump->acknowledged_lsn = synced_lsn(pump);
    pump->acknowledged_ms = clock_ms();
    return stream_acknowledge(pump->context.stream, pump->acknowledged_lsn, error);
}

/* One turn of waiting without reading. */
static bool stall(Pump *pump, GError **error)
{
    return check_threads(pump, error) && (clock_ms() - pump->acknowledged_ms < ALIVE_MS || acknowledge(pump, error)) &&
           latch_wait(pump->latch, ACKNOWLEDGE_MS, error);
}

static bool take_block(void *context, const Block *block, GError **error)
{
    Pump *pump = context;

    while (!syncer_has_room(pump->syncer)) {
        if (!stall(pump, error)) {
            return false;
        }
    }
    syncer_add(pump->syncer, block);
    pump->flushed_us = g_get_monotonic_time();
    return true;
}

static void post_plan(const Pump *pump)
{
    const Pb__Plan *plan = decoder_new_plan(pump->decoder);

    if (plan != NULL) {
        gate_post(pump->context.gate, plan);
    }
}

static bool place_cuts(Pump *pump, uint64_t lsn, GError **error)
{
    uint64_t read_lsn = 0;

    for (Pb__Cut *cut = NULL; (cut = gate_take(pump->context.gate, lsn, &read_lsn)) != NULL;) {
        if (!decoder_cut(pump->decoder, cut, read_lsn, MAX(pump->source_now_us - pump->behind_us, pump->commit_us),
                         error)) {
            return false;
        }
        post_plan(pump);
    }
    return true;
}

static bool pass_gate(Pump *pump, uint64_t commit_lsn, GError **error)
{
    for (;;) {
        const bool is_open = gate_is_open(pump->context.gate);
        if (!place_cuts(pump, commit_lsn, error)) {
            return false;
        }
        if (is_open && decoder_has_plan(pump->decoder)) {
            return true;
        }
        if (!packer_flush(&pump->packer, error) || !stall(pump, error)) {
            return false;
        }
    }
}

static bool take_data(Pump *pump, const StreamEvent *event, GError **error)
{
    PgoutputMessage message = {.lsn = event->lsn};

    if (!pgoutput_parse(event->data, &message, error)) {
        return false;
    }
    if (message.kind == PGOUTPUT_BEGIN) {
        if (!pass_gate(pump, message.lsn, error)) {
            return false;
        }
        pump->commit_us = message.time_us;
    } else if (message.kind == PGOUTPUT_COMMIT) {
        pump->read_lsn = MAX(pump->read_lsn, message.lsn);
        pump->tempo.commits++;
    }
    if (decoder_in_transaction(pump->decoder)) {
        pump->behind_us = event->sent_us - pump->commit_us;
    }
    return decoder_take(pump->decoder, &message, error);
}

/* The slot may move past changes that are not ours only once the trail says so, or it would seem to be ahead of us. */
static bool advance(Pump *pump, bool (*flush)(Packer *, GError **), GError **error)
{
    return decoder_in_transaction(pump->decoder) || !decoder_has_plan(pump->decoder) ||
           pump->read_lsn <= pump->packer.committed.lsn ||
           (decoder_advance(pump->decoder, pump->read_lsn, pump->source_now_us - pump->behind_us, error) &&
            flush(&pump->packer, error));
}

static bool take_keepalive(Pump *pump, const StreamEvent *event, GError **error)
{
    if (!decoder_in_transaction(pump->decoder)) {
        pump->read_lsn = MAX(pump->read_lsn, event->lsn);
        pump->behind_us = 0;
    }
    /* A round of catching up, and a server that is shutting down, wait until we have confirmed all that was sent. */
    if (!event->wants_reply) {
        return true;
    }
    bool (*const flush)(Packer *, GError **) = event->has_sequel ? packer_flush_early : packer_flush;
    const bool replied = advance(pump, flush, error) && flush(&pump->packer, error) && acknowledge(pump, error);
    pump->awaited_lsn = pump->packer.committed.lsn;
    return replied;
}

static void report(Pump *pump)
{
    const int64_t lag_us = has_backlog(pump) ? pump->behind_us : 0;

    if (lag_us != pump->reported_lag_us && (lag_us == 0 || clock_ms() - pump->reported_ms >= ALIVE_MS)) {
        runner_edit(pump->context.runner)->lag_us = pump->reported_lag_us = lag_us;
        runner_publish(pump->context.runner);
        pump->reported_ms = clock_ms();
    }
    /* Not at the start: a stream that fails at some change, or on writing it, would seem to recover with every try. */
    const bool has_nothing_to_do =
        pump->read_lsn >= pump->context.server_lsn && pump->packer.current.sequence == pump->context.start.sequence;
    if (!pump->has_recovered && (synced_lsn(pump) > pump->context.start.lsn || has_nothing_to_do)) {
        pump->has_recovered = true;
        runner_recovered(pump->context.runner);
    }
}

static bool acknowledgement_is_due(const Pump *pump, int64_t now_ms)
{
    const int64_t silent_ms = now_ms - pump->acknowledged_ms;

    return silent_ms >= ALIVE_MS || (synced_lsn(pump) > pump->acknowledged_lsn &&
                                     (silent_ms >= ACKNOWLEDGE_MS || pump->acknowledged_lsn < pump->awaited_lsn));
}

/* For how much longer commits are to gather. */
static int64_t gathering_us(const Pump *pump)
{
    return pump->flushed_us + (has_backlog(pump) ? BACKLOG_GATHER_US : pump->tempo.gather_us) - g_get_monotonic_time();
}

/* What is done between gulps. */
static bool tend(Pump *pump, GError **error)
{
    const int64_t now_us = g_get_monotonic_time();

    tempo_update(&pump->tempo, now_us);
    report(pump);
    post_plan(pump);
    return check_threads(pump, error) &&
           (decoder_in_transaction(pump->decoder) || place_cuts(pump, pump->read_lsn, error)) &&
           (gathering_us(pump) > 0 || packer_flush(&pump->packer, error)) &&
           ((now_us - pump->flushed_us) / 1000 < ADVANCE_MS || advance(pump, packer_flush, error)) &&
           (!acknowledgement_is_due(pump, clock_ms()) || acknowledge(pump, error));
}

static int64_t rest_ms(const Pump *pump)
{
    if (pump->acknowledged_lsn < pump->awaited_lsn) {
        return AWAITED_MS;
    }
    if (packer_has_commits(&pump->packer)) {
        return MAX(gathering_us(pump), 0) / 1000 + 1;
    }
    return pump->acknowledged_lsn < pump->read_lsn ? ACKNOWLEDGE_MS : ADVANCE_MS;
}

static bool rest(Pump *pump, size_t gulp_events, GError **error)
{
    const int64_t nap_us = pump->behind_us >= PACE_FROM_US ? INT64_MAX : gathering_us(pump);

    if (gulp_events > 0 && nap_us >= SHORTEST_NAP_US) {
        stream_nap(pump->context.stream, nap_us);
        return true;
    }
    return stream_wait(pump->context.stream, rest_ms(pump), error);
}

static bool pump_events(Pump *pump, GError **error)
{
    StreamEvent event;
    size_t gulp_events = 0;

    while (
        (decoder_in_transaction(pump->decoder) || stream_restart_if_due(pump->context.stream, pump->read_lsn, error)) &&
        stream_next(pump->context.stream, &event, error)) {
        if (event.kind == STREAM_NOTHING) {
            if (!tend(pump, error) || !rest(pump, gulp_events, error)) {
                return false;
            }
            gulp_events = 0;
            continue;
        }
        pump->source_now_us = event.sent_us;
        if (!(event.kind == STREAM_DATA ? take_data(pump, &event, error) : take_keepalive(pump, &event, error)) ||
            (++gulp_events % EVENTS_PER_ROUND == 0 && !tend(pump, error))) {
            return false;
        }
    }
    return false;
}

bool pump_run(const PumpContext *context, Pb__Cut *cut, GError **error)
{
    Pump pump = {
        .context = *context,
        .latch = runner_latch(context->runner),
        .press = press_new(PRESS_FAST),
        .source_now_us = context->server_time_us,
        .read_lsn = context->start.lsn,
    };
    CatalogProbe *probe = catalog_probe_new(context->site, pump.latch);

    pump.packer = packer_new(&pump.press, &context->start, take_block, &pump);
    pump.decoder = decoder_new(&pump.packer, cut, context->site->mark_prefix, probe);
    pump.syncer = syncer_start(context->writer, &context->site->trail, context->runner);
    pump_events(&pump, error);
    syncer_free(pump.syncer);
    decoder_free(pump.decoder);
    catalog_probe_free(probe);
    packer_clear(&pump.packer);
    press_clear(&pump.press);
    return false;
}
