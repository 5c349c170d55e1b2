#include "hub/snapshot/snapshot_thread.h"

#include "base/log.h"
#include "base/thread.h"
#include "hub/route/spoke_trails.h"
#include "plan/row_digest.h"
#include "routing/snapshot/snapshot_router.h"
#include "trail/snapshot_receiver.h"
#include "trail/writer.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    AWAIT_MS = 100
};

/* One temporary trail. */
typedef struct {
    TrailWriter *writer; /* NULL if it is not needed */
    BlockBuilder builder;
} SpoolWriter;

struct SnapshotThread {
    SnapshotThreadOptions options;
    Pb__Cut *cut;
    SnapshotJobs *errands;
    BlockEncoder encoder;
    SpoolWriter *spools; /* for each spoke of the plan, one of each RelayTrail */
    Latch *latch;
    Thread *worker;
    SnapshotRouter *dealer; /* while the thread runs */

    bool is_finished; /* every trail has its last record */
    atomic_bool is_complete;
    atomic_bool has_ended;
    atomic_uint_least64_t estimated_rows; /* in the snapshot */
    atomic_uint_least64_t read_rows;
    atomic_uint_least64_t expected_rows;
};

static size_t spoke_count(const SnapshotThread *relay)
{
    return relay->cut->plan->n_spokes;
}

static size_t spool_count(const SnapshotThread *relay)
{
    return spoke_count(relay) * RELAY_TRAILS;
}

static SpoolWriter *spool_of(const SnapshotThread *relay, size_t spoke, RelayTrail kind)
{
    return &relay->spools[spoke * RELAY_TRAILS + kind];
}

static void publish_progress(SnapshotThread *relay, SnapshotRouterProgress rows)
{
    const bool extrapolates = !rows.has_end && rows.read > 0 && rows.read < rows.estimated;

    relay->estimated_rows = rows.estimated;
    relay->read_rows = rows.read;
    relay->expected_rows =
        extrapolates ? (uint64_t)((double)rows.sent * (double)rows.estimated / (double)rows.read) : rows.sent;
}

static bool is_wanted(const SnapshotThread *relay)
{
    for (size_t i = 0; i < spoke_count(relay); i++) {
        Trail *rows = snapshot_thread_trail(relay, i, RELAY_ROWS);
        if (rows != NULL && !trail_is_discarded(rows)) {
            return true;
        }
    }
    return false;
}

/* Rows that nobody is taking must not keep the others waiting: a spoke that is away does without them, and one that
 * compares is told to take them now. */
static bool await_room(const SnapshotThread *relay, SnapshotRouter *dealer, GError **error)
{
    for (size_t i = 0; i < spoke_count(relay); i++) {
        const TrailWriter *writer = spool_of(relay, i, RELAY_ROWS)->writer;
        while (writer != NULL && trail_writer_lacks_room(writer)) {
            if (trail_consumer(trail_writer_trail(writer)) == CONSUMER_AWAY) {
                trail_discard(trail_writer_trail(writer));
            }
            if (!snapshot_router_end_digests(dealer, i, error) || !latch_sleep(relay->latch, AWAIT_MS, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool route_block(void *context, const Block *block, Cursor records, GError **error)
{
    SnapshotThread *relay = context;

    if (!snapshot_router_route(relay->dealer, &block->head, records, error)) {
        return false;
    }
    const SnapshotRouterProgress progress = snapshot_router_progress(relay->dealer);
    publish_progress(relay, progress);
    if (progress.has_end) {
        return true;
    }
    return is_wanted(relay) ? await_room(relay, relay->dealer, error)
                            : error_set(error, ERROR_RETRY, "no spoke wants it any more");
}

/* If capture aborts the snapshot, its last record tells the spokes. So only a lost connection is a failure. */
static bool route_blocks(SnapshotThread *relay, GError **error)
{
    g_autoptr(TrailReceiver) trail =
        trail_receiver_open_snapshot(relay->options.conn, relay->latch, relay->options.source, relay->cut->snapshot);
    g_auto(SnapshotReceiver) snapshot = {0};

    return snapshot_receiver_run(&snapshot, trail, route_block, relay, error) &&
           (snapshot.end != NULL || error_copy(error, snapshot.cause));
}

static bool flush(SnapshotThread *relay, GError **error)
{
    for (size_t i = 0; i < spool_count(relay); i++) {
        if (relay->spools[i].writer != NULL && !block_builder_flush(&relay->spools[i].builder, error)) {
            return false;
        }
    }
    return true;
}

static BlockBuilder *packer_of(const SnapshotThread *relay, size_t spoke, RelayTrail kind)
{
    SpoolWriter *spool = spool_of(relay, spoke, kind);

    return spool->writer != NULL ? &spool->builder : NULL;
}

static SnapshotRouter *make_dealer(SnapshotThread *relay, GError **error)
{
    g_autofree char *scratch = g_strdup_printf("%s/%016" PRIx64 "-kin", relay->options.directory, relay->cut->snapshot);
    g_autofree SnapshotOutput *hands = g_new(SnapshotOutput, spoke_count(relay));

    for (size_t i = 0; i < spoke_count(relay); i++) {
        hands[i] = (SnapshotOutput){packer_of(relay, i, RELAY_ROWS), packer_of(relay, i, RELAY_DIGESTS)};
    }
    return snapshot_router_new(relay->cut, relay->errands, hands, scratch, relay->options.tally, error);
}

static bool relay_snapshot(SnapshotThread *relay, GError **error)
{
    g_autoptr(SnapshotRouter) dealer = make_dealer(relay, error);
    g_autoptr(GError) failure = NULL;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;
    if (dealer == NULL) {
        return false;
    }
    relay->dealer = dealer;
    const bool dealt = route_blocks(relay, &failure);
    relay->is_complete = snapshot_router_progress(dealer).is_complete;
    if (dealt) {
        return flush(relay, error);
    }
    if (!error_is(failure, ERROR_PROBLEM)) {
        return error_pass(error, &failure);
    }
    end.outcome = PB__SNAPSHOT_END__OUTCOME__FAILED;
    end.cause = failure->message;
    return snapshot_router_send_end(dealer, &end, error) && flush(relay, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    SnapshotThread *relay = context;

    relay->is_finished = relay_snapshot(relay, error);
    if (!relay->is_finished && !latch_is_cancelled(latch)) {
        log_error("hub", "gave up a load", *error);
    }
    relay->is_complete = relay->is_complete && relay->is_finished;
    relay->has_ended = true;
    alarm_wake(relay->options.ended);
    return relay->is_finished;
}

static bool open_spool(SnapshotThread *relay, size_t spoke, RelayTrail kind, GError **error)
{
    SpoolWriter *spool = spool_of(relay, spoke, kind);
    g_autofree char *directory =
        g_strdup_printf("%s/%016" PRIx64 "-%td", relay->options.directory, relay->cut->snapshot, spool - relay->spools);

    spool->writer = trail_writer_open_temporary(directory, relay->options.trail, error);
    if (spool->writer != NULL) {
        spool->builder = block_builder_new(&relay->encoder, &(Position){0}, trail_writer_sink, spool->writer);
        trail_set_consumer(trail_writer_trail(spool->writer), CONSUMER_LOADING);
    }
    return spool->writer != NULL;
}

SnapshotThread *snapshot_thread_start(const SnapshotThreadOptions *options, const Pb__Cut *cut, GError **error)
{
    const bool compares = purpose_compares(cut->purpose);
    SnapshotThread *relay = g_new0(SnapshotThread, 1);
    size_t takers = 0;

    relay->options = *options;
    connection_ref(options->conn);
    relay->cut = message_copy(cut);
    relay->errands = snapshot_jobs_new(relay->cut);
    /* The rows for a comparison seldom cross a link. */
    relay->encoder = block_encoder_new(compares ? COMPRESS_FAST : COMPRESS_SMALL);
    relay->spools = g_new0(SpoolWriter, spool_count(relay) + 1);
    relay->latch = latch_new();
    for (size_t i = 0; i < spoke_count(relay); i++) {
        if (!snapshot_jobs_concern_spoke(relay->errands, i)) {
            continue;
        }
        takers++;
        if (!open_spool(relay, i, RELAY_ROWS, error) || (compares && !open_spool(relay, i, RELAY_DIGESTS, error))) {
            snapshot_thread_free(relay);
            return NULL;
        }
    }
    relay->encoder.full_bytes = spoke_trails_block_bytes(takers);
    relay->worker = thread_start("relay", run, relay, relay->latch, NULL);
    return relay;
}

void snapshot_thread_free(SnapshotThread *relay)
{
    g_clear_pointer(&relay->worker, thread_free);
    for (size_t i = 0; i < spool_count(relay); i++) {
        SpoolWriter *spool = &relay->spools[i];
        if (spool->writer == NULL) {
            continue;
        }
        if (!relay->is_finished) {
            trail_discard(trail_writer_trail(spool->writer));
        }
        trail_writer_close(spool->writer);
        block_builder_clear(&spool->builder);
    }
    g_free(relay->spools);
    block_encoder_clear(&relay->encoder);
    latch_free(relay->latch);
    snapshot_jobs_free(relay->errands);
    message_free(relay->cut);
    connection_unref(relay->options.conn);
    g_free(relay);
}

void snapshot_thread_abandon(SnapshotThread *relay, TaskPool *pool)
{
    latch_cancel(relay->latch);
    task_pool_destroy(pool, (GDestroyNotify)snapshot_thread_free, relay);
}

Trail *snapshot_thread_trail(const SnapshotThread *relay, size_t spoke, RelayTrail kind)
{
    const TrailWriter *writer = spool_of(relay, spoke, kind)->writer;

    return writer != NULL ? trail_writer_trail(writer) : NULL;
}

Pb__LoadProgress snapshot_thread_scan_progress(const SnapshotThread *relay)
{
    Pb__LoadProgress progress = PB__LOAD_PROGRESS__INIT;

    progress.rows = relay->read_rows;
    progress.estimated_rows = MAX(relay->estimated_rows, progress.rows);
    return progress;
}

bool snapshot_thread_has_ended(const SnapshotThread *relay)
{
    return relay->has_ended;
}

bool snapshot_thread_is_complete(const SnapshotThread *relay)
{
    return relay->is_complete;
}

uint64_t snapshot_thread_expected_rows(const SnapshotThread *relay)
{
    return relay->expected_rows;
}
