#include "hub/snapshot/snapshot_thread.h"

#include "base/log.h"
#include "base/thread.h"
#include "hub/route/spoke_trails.h"
#include "net/connection_slot.h"
#include "plan/row_digest.h"
#include "routing/snapshot/snapshot_router.h"
#include "trail/disk_space.h"
#include "trail/snapshot_receiver.h"
#include "trail/writer.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    AWAIT_MS = 100
};

typedef struct {
    TrailWriter *writer; /* NULL if it is not needed */
    BlockBuilder builder;
    KeptRows *kept; /* NULL if the spoke compares no table */
    atomic_uint_least64_t expected_rows;
} SpoolWriter;

struct SnapshotThread {
    SnapshotThreadOptions options;
    Pb__Cut *cut;
    SnapshotJobs *jobs;
    BlockEncoder encoder;
    SpoolWriter *spools; /* for each spoke of the plan */
    Latch *latch;
    ConnectionSlot *capture;
    Thread *handle;
    SnapshotRouter *router; /* while the thread runs */

    bool is_finished; /* every spool has its last record */
    bool is_complete; /* capture sent every row, and each was routed */
    atomic_bool has_ended;
    atomic_uint_least64_t estimated_rows; /* in the snapshot */
    atomic_uint_least64_t read_rows;
    atomic_uint_least64_t expected_rows;
};

/* Kept rows are not freed as a spoke reads them, so waiting would not help. */
static void check_room_to_keep(const SnapshotThread *thread)
{
    const SnapshotThreadOptions *options = &thread->options;
    uint64_t bytes = 0;

    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        bytes += thread->spools[i].kept != NULL ? kept_rows_bytes(thread->spools[i].kept) : 0;
    }
    if (bytes > 0 && disk_space_available(options->directory, options->trail, DISK_FOR_SNAPSHOT) <= 0 &&
        bytes > trail_segment_bytes(options->directory, options->trail)) {
        snapshot_router_stop_keeping(thread->router);
    }
}

/* Rows that nobody reads must not keep the other spokes waiting. A spoke that is away loses its rows. */
static bool await_room(const SnapshotThread *thread, GError **error)
{
    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        const TrailWriter *writer = thread->spools[i].writer;
        while (writer != NULL && trail_writer_lacks_room(writer)) {
            if (trail_consumer(trail_writer_trail(writer)) == CONSUMER_AWAY) {
                trail_discard(trail_writer_trail(writer));
            }
            if (!latch_sleep(thread->latch, AWAIT_MS, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool route_block(void *context, const Block *block, Cursor records, GError **error)
{
    SnapshotThread *thread = context;
    bool is_wanted = false;

    if (!snapshot_router_route(thread->router, &block->head, records, error)) {
        return false;
    }
    const SnapshotRouterProgress rows = snapshot_router_progress(thread->router);
    const bool extrapolates = !rows.has_end && rows.read > 0 && rows.read < rows.estimated;
    thread->estimated_rows = rows.estimated;
    thread->read_rows = rows.read;
    const double growth = extrapolates ? (double)rows.estimated / (double)rows.read : 1;
    thread->expected_rows = (uint64_t)((double)rows.sent * growth);
    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        Trail *spool = snapshot_thread_spool(thread, i);
        is_wanted = is_wanted || (spool != NULL && !trail_is_discarded(spool));
        thread->spools[i].expected_rows = (uint64_t)((double)rows.arrived[i] * growth);
    }
    check_room_to_keep(thread);
    return rows.has_end ||
           (is_wanted ? await_room(thread, error) : error_set(error, ERROR_RETRY, "no spoke wants it any more"));
}

/* If capture aborts the snapshot, its last record tells the spokes. So only a snapshot without an end is a failure. */
static bool route_blocks(SnapshotThread *thread, GError **error)
{
    const SenderLink link = {connection_slot_get, thread->capture, thread->latch, CAPTURE_PATIENCE_MS};
    g_autoptr(SnapshotStream) stream =
        snapshot_stream_open(&(SnapshotStreamOptions){link, thread->options.source, .name = thread->cut->snapshot});
    g_auto(SnapshotReceiver) snapshot = {0};

    return snapshot_receiver_run(&snapshot, stream, route_block, thread, error) &&
           (snapshot.end != NULL || error_copy(error, snapshot.cause));
}

static SnapshotRouter *make_router(SnapshotThread *thread, GError **error)
{
    g_autofree char *scratch =
        g_strdup_printf("%s/%016" PRIx64 "-links", thread->options.directory, thread->cut->snapshot);
    g_autofree SnapshotOutput *outputs = g_new(SnapshotOutput, thread->cut->plan->n_spokes);

    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        SpoolWriter *spool = &thread->spools[i];
        outputs[i] = (SnapshotOutput){spool->writer != NULL ? &spool->builder : NULL, spool->kept};
    }
    return snapshot_router_new(thread->cut, thread->jobs, outputs, scratch, thread->options.counts, error);
}

static bool route_snapshot(SnapshotThread *thread, GError **error)
{
    g_autoptr(SnapshotRouter) router = make_router(thread, error);
    g_autoptr(GError) failure = NULL;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;
    if (router == NULL) {
        return false;
    }
    thread->router = router;
    const bool is_routed = route_blocks(thread, &failure);
    thread->is_complete = snapshot_router_progress(router).is_complete;
    /* If only the rest is missing, the spokes can still finish the tables that they have got whole. */
    const bool is_aborted = error_is(failure, ERROR_RETRY) && !latch_is_cancelled(thread->latch);
    if (!is_routed && !is_aborted && !error_is(failure, ERROR_PROBLEM)) {
        return error_pass(error, &failure);
    }
    if (is_aborted) {
        log_error("hub", "gave up a load", failure);
    }
    end.outcome = is_aborted ? PB__SNAPSHOT_END__OUTCOME__ABORTED : PB__SNAPSHOT_END__OUTCOME__FAILED;
    end.cause = is_routed ? NULL : failure->message;
    bool ok = is_routed || snapshot_router_send_end(router, &end, error);
    for (size_t i = 0; ok && i < thread->cut->plan->n_spokes; i++) {
        ok = thread->spools[i].writer == NULL || block_builder_flush(&thread->spools[i].builder, error);
    }
    return ok;
}

static bool run(void *context, Latch *latch, GError **error)
{
    SnapshotThread *thread = context;

    thread->is_finished = route_snapshot(thread, error);
    if (!thread->is_finished && !latch_is_cancelled(latch)) {
        log_error("hub", "gave up a load", *error);
    }
    thread->has_ended = true;
    alarm_wake(thread->options.ended);
    return thread->is_finished;
}

static bool open_spool(SnapshotThread *thread, size_t spoke, GError **error)
{
    SpoolWriter *spool = &thread->spools[spoke];
    g_autofree char *directory =
        g_strdup_printf("%s/%016" PRIx64 "-%zu", thread->options.directory, thread->cut->snapshot, spoke);

    spool->writer = trail_writer_open_temporary(directory, thread->options.trail, error);
    if (spool->writer != NULL) {
        spool->builder = block_builder_new(&thread->encoder, &(Position){0}, trail_writer_sink, spool->writer);
        trail_set_consumer(trail_writer_trail(spool->writer), CONSUMER_LOADING);
        spool->kept = thread->jobs->compares[spoke] ? kept_rows_new(thread->options.directory) : NULL;
    }
    return spool->writer != NULL;
}

SnapshotThread *snapshot_thread_start(const SnapshotThreadOptions *options, const Pb__Cut *cut, GError **error)
{
    SnapshotThread *thread = g_new0(SnapshotThread, 1);
    size_t receivers = 0;

    thread->options = *options;
    thread->cut = message_copy(cut);
    thread->jobs = snapshot_jobs_new(thread->cut);
    /* The rows for `verify` are seldom sent, so they need not be small. */
    thread->encoder = block_encoder_new(purpose_compares(cut->purpose) ? COMPRESS_FAST : COMPRESS_SMALL);
    thread->spools = g_new0(SpoolWriter, thread->cut->plan->n_spokes + 1);
    thread->latch = latch_new();
    thread->capture = connection_slot_new(thread->latch);
    connection_slot_set(thread->capture, options->conn);
    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        if (!thread->jobs->is_concerned[i]) {
            continue;
        }
        receivers++;
        if (!open_spool(thread, i, error)) {
            snapshot_thread_free(thread);
            return NULL;
        }
    }
    thread->encoder.full_bytes = spoke_trails_block_bytes(receivers);
    thread->handle = thread_start("snapshot", run, thread, thread->latch, NULL);
    return thread;
}

void snapshot_thread_free(SnapshotThread *thread)
{
    g_clear_pointer(&thread->handle, thread_free);
    for (size_t i = 0; i < thread->cut->plan->n_spokes; i++) {
        SpoolWriter *spool = &thread->spools[i];
        if (spool->writer == NULL) {
            continue;
        }
        if (!thread->is_finished) {
            trail_discard(trail_writer_trail(spool->writer));
        }
        trail_writer_close(spool->writer);
        block_builder_clear(&spool->builder);
        g_clear_pointer(&spool->kept, kept_rows_unref);
    }
    g_free(thread->spools);
    block_encoder_clear(&thread->encoder);
    latch_free(thread->latch);
    snapshot_jobs_free(thread->jobs);
    message_free(thread->cut);
    connection_slot_free(thread->capture);
    g_free(thread);
}

void snapshot_thread_abandon(SnapshotThread *thread, TaskPool *pool)
{
    latch_cancel(thread->latch);
    task_pool_destroy(pool, (GDestroyNotify)snapshot_thread_free, thread);
}

void snapshot_thread_set_capture(SnapshotThread *thread, Connection *conn)
{
    connection_slot_set(thread->capture, conn);
}

Trail *snapshot_thread_spool(const SnapshotThread *thread, size_t spoke)
{
    const TrailWriter *writer = thread->spools[spoke].writer;

    return writer != NULL ? trail_writer_trail(writer) : NULL;
}

KeptRows *snapshot_thread_kept_rows(const SnapshotThread *thread, size_t spoke)
{
    return thread->spools[spoke].kept;
}

uint64_t snapshot_thread_expected_rows(const SnapshotThread *thread, size_t spoke)
{
    return thread->spools[spoke].expected_rows;
}

SnapshotProgress snapshot_thread_progress(const SnapshotThread *thread)
{
    const bool has_ended = thread->has_ended; /* read first: the other fields are final once it is set */

    return (SnapshotProgress){has_ended, has_ended && thread->is_finished && thread->is_complete,
                              thread->estimated_rows, thread->read_rows, thread->expected_rows};
}
