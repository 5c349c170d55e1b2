#include "hub/relay.h"

#include "base/log.h"
#include "base/worker.h"
#include "hub/outbound.h"
#include "routing/router.h"
#include "routing/router_plan.h"
#include "trail/receiver.h"
#include "trail/writer.h"

#include <inttypes.h>
#include <stdatomic.h>

struct Relay {
    RelayOptions options;
    Pb__Cut *cut;
    Press press;
    TrailWriter **writers; /* for each spoke of the plan */
    Packer **packers;
    Latch *latch;
    Worker *worker;

    uint64_t estimated_rows; /* in the snapshot */
    bool has_end;
    bool is_finished; /* every trail has its last record */
    atomic_bool is_complete;
    atomic_bool has_ended;
    atomic_uint_least64_t expected_rows;
};

static size_t spoke_count(const Relay *relay)
{
    return relay->cut->plan->n_spokes;
}

static bool notice(void *context, const Record *record, const Position *position G_GNUC_UNUSED, GError **error)
{
    Relay *relay = context;

    if (record->kind == RECORD_SNAPSHOT_START) {
        g_autoptr(Pb__SnapshotStart) start = record_read_message(record, &pb__snapshot_start__descriptor, error);
        relay->estimated_rows = start != NULL ? start->estimated_rows : 0;
        return start != NULL;
    }
    g_autoptr(Pb__SnapshotEnd) end = record_read_message(record, &pb__snapshot_end__descriptor, error);
    relay->has_end = true;
    relay->is_complete = end != NULL && end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    return end != NULL;
}

static void estimate(Relay *relay, RowCounts rows)
{
    const bool extrapolates = !relay->has_end && rows.read > 0 && rows.read < relay->estimated_rows;

    relay->expected_rows =
        extrapolates ? (uint64_t)((double)rows.sent * (double)relay->estimated_rows / (double)rows.read) : rows.sent;
}

static bool is_wanted(const Relay *relay)
{
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (relay->writers[i] != NULL && !trail_is_discarded(relay_trail(relay, i))) {
            return true;
        }
    }
    return false;
}

static bool await_room(const Relay *relay, GError **error)
{
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (relay->writers[i] != NULL && !trail_writer_await_room(relay->writers[i], relay->latch, error)) {
            return false;
        }
    }
    return true;
}

static bool route_snapshot(Relay *relay, Router *router, ZSTD_DCtx *decompressor, GError **error)
{
    g_autoptr(TrailReceiver) receiver =
        trail_receiver_open_snapshot(relay->options.link, relay->latch, relay->options.source, relay->cut->snapshot);

    while (!relay->has_end) {
        const Block *block = NULL;
        if (!is_wanted(relay)) {
            return error_set(error, ERROR_RETRY, "no spoke wants it any more");
        }
        if (!await_room(relay, error) || !trail_receiver_next(receiver, WAIT_FOREVER, &block, error)) {
            return false;
        }
        g_autoptr(GBytes) records = block_records(block, decompressor, error);
        if (records == NULL || !router_route(router, &block->head, cursor_over_bytes(records), error)) {
            return false;
        }
        estimate(relay, router_inserts(router));
    }
    return true;
}

static bool flush(Relay *relay, GError **error)
{
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (relay->packers[i] != NULL && !packer_flush(relay->packers[i], error)) {
            return false;
        }
    }
    return true;
}

static bool relay_snapshot(Relay *relay, GError **error)
{
    g_autoptr(Router) router =
        router_new(relay->cut, ROUTE_SNAPSHOT, relay->packers, &(RouterObserver){notice, relay}, error);
    g_autoptr(GError) failure = NULL;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    if (router == NULL) {
        return false;
    }
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    const bool routed = route_snapshot(relay, router, decompressor, &failure);
    ZSTD_freeDCtx(decompressor);
    if (routed) {
        return flush(relay, error);
    }
    if (!error_is(failure, ERROR_PROBLEM)) {
        return error_pass(error, &failure);
    }
    end.outcome = PB__SNAPSHOT_END__OUTCOME__FAILED;
    end.cause = failure->message;
    return router_send_end(router, &end, error) && flush(relay, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    Relay *relay = context;

    relay->is_finished = relay_snapshot(relay, error);
    if (!relay->is_finished && !latch_is_cancelled(latch)) {
        log_error("hub", "gave up a load", *error);
    }
    relay->is_complete = relay->is_complete && relay->is_finished;
    relay->has_ended = true;
    alarm_wake(relay->options.ended);
    return relay->is_finished;
}

Relay *relay_start(const RelayOptions *options, const Pb__Cut *cut, GError **error)
{
    Relay *relay = g_new0(Relay, 1);

    relay->options = *options;
    link_ref(options->link);
    relay->cut = message_copy(cut);
    relay->press = press_new(PRESS_SMALL);
    relay->press.full_bytes = outbound_block_bytes(cut->n_loads);
    relay->writers = g_new0(TrailWriter *, spoke_count(relay) + 1);
    relay->packers = g_new0(Packer *, spoke_count(relay) + 1);
    relay->latch = latch_new();
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (cut_load(cut, cut->plan->spokes[i]->name) == NULL) {
            continue;
        }
        g_autofree char *directory = g_strdup_printf("%s/%016" PRIx64 "-%zu", options->directory, cut->snapshot, i);
        relay->writers[i] = trail_writer_open_temporary(directory, options->trail, error);
        if (relay->writers[i] == NULL) {
            relay_free(relay);
            return NULL;
        }
        relay->packers[i] = g_new(Packer, 1);
        *relay->packers[i] = packer_new(&relay->press, &(Position){0}, trail_writer_sink, relay->writers[i]);
    }
    relay->worker = worker_start("relay", run, relay, relay->latch, NULL);
    return relay;
}

void relay_free(Relay *relay)
{
    g_clear_pointer(&relay->worker, worker_free);
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (relay->writers[i] == NULL) {
            continue;
        }
        if (!relay->is_finished) {
            trail_discard(relay_trail(relay, i));
        }
        trail_writer_close(relay->writers[i]);
        packer_clear(relay->packers[i]);
        g_free(relay->packers[i]);
    }
    g_free(relay->packers);
    g_free(relay->writers);
    press_clear(&relay->press);
    latch_free(relay->latch);
    message_free(relay->cut);
    link_unref(relay->options.link);
    g_free(relay);
}

Trail *relay_trail(const Relay *relay, size_t spoke)
{
    return relay->writers[spoke] != NULL ? trail_writer_trail(relay->writers[spoke]) : NULL;
}

bool relay_has_ended(const Relay *relay)
{
    return relay->has_ended;
}

bool relay_is_complete(const Relay *relay)
{
    return relay->is_complete;
}

uint64_t relay_expected_rows(const Relay *relay)
{
    return relay->expected_rows;
}
