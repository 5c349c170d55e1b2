#include "capture/stream/trail_syncer.h"

#include "base/clock.h"
#include "base/mailbox.h"
#include "base/text.h"
#include "base/thread.h"
#include "trail/disk_space.h"

#include <stdatomic.h>

enum {
    QUEUE_BYTES = 16 << 20,
    QUEUE_BLOCKS = 1 << 20, /* QUEUE_BYTES is reached first */
    ROOM_CHECK_MS = 1000,
    ROOM_CHECK_BYTES = 4 << 20,
    PAUSE_MS = 50,
    REPORT_FULL_MS = 2000 /* a full trail is not reported if the hub empties it within this time */
};

struct TrailSyncer {
    TrailWriter *writer;
    const ConfigTrail *config;
    Runner *runner;
    Latch *latch;
    Thread *thread;
    Mailbox *blocks; /* of Block, each followed by its bytes in one allocation */
    atomic_size_t queued_bytes;
    int64_t allowed_bytes; /* until the room is checked again */
    int64_t check_due_ms;
    bool size_is_unchecked; /* the last check came in the middle of a transaction */
};

static bool sync_and_publish(TrailSyncer *syncer, GError **error)
{
    if (!trail_writer_sync(syncer->writer, error)) {
        return false;
    }
    trail_writer_publish(syncer->writer);
    return true;
}

/* A transaction that has begun may exceed the limit, because the hub cannot take it until it is complete. */
static bool check_max_size(const TrailSyncer *syncer, GError **error)
{
    Trail *trail = trail_writer_trail(syncer->writer);

    if (trail_writer_is_mid_transaction(syncer->writer) ||
        trail_progress(trail).acknowledged.sequence >= trail_readable(trail).sequence ||
        trail_usage(trail).backlog_bytes < trail_purge_target_bytes(syncer->config)) {
        return true;
    }
    g_autofree char *max_size = text_size(syncer->config->max_bytes);
    error_set(error, ERROR_FULL, "its trail has reached trail.max_size (%s), and the source now holds WAL for it",
              max_size);
    return error_hint(error, "it continues by itself once the hub takes the trail");
}

/* Purges, and waits until there is room for more. Meanwhile the queue fills, and the stream stalls. */
static bool wait_for_room(TrailSyncer *syncer, GError **error)
{
    const char *directory = trail_directory(trail_writer_trail(syncer->writer));
    const int64_t began_ms = clock_ms();

    while (sync_and_publish(syncer, error) && trail_writer_purge(syncer->writer, error)) {
        g_autoptr(GError) cause = NULL;
        const bool has_disk = disk_space_check(directory, syncer->config, DISK_FOR_CAPTURE, &cause);
        if ((has_disk && check_max_size(syncer, &cause)) || !has_disk || clock_ms() - began_ms >= REPORT_FULL_MS) {
            runner_set_disk_wait(syncer->runner, cause);
        }
        if (cause == NULL) {
            const int64_t stride_bytes = (int64_t)MIN(trail_purge_interval_bytes(syncer->config), ROOM_CHECK_BYTES);
            const int64_t room_bytes = disk_space_available(directory, syncer->config, DISK_FOR_CAPTURE);
            syncer->allowed_bytes = MIN(stride_bytes, room_bytes / 2);
            syncer->size_is_unchecked = trail_writer_is_mid_transaction(syncer->writer);
            syncer->check_due_ms = clock_ms() + ROOM_CHECK_MS;
            return true;
        }
        if (!latch_sleep(syncer->latch, PAUSE_MS, error)) {
            return false;
        }
    }
    return false;
}

/* Takes only the blocks that are already queued, so that a steady flow cannot delay the sync. */
static bool append_queued(TrailSyncer *syncer, GError **error)
{
    for (unsigned count = mailbox_count(syncer->blocks); count > 0; count--) {
        g_autofree Block *block = mailbox_take(syncer->blocks);
        if (!trail_writer_append(syncer->writer, block, error)) {
            return false;
        }
        if (atomic_fetch_sub(&syncer->queued_bytes, cursor_left(&block->whole)) >= QUEUE_BYTES) {
            latch_wake(runner_latch(syncer->runner));
        }
        syncer->allowed_bytes -= (int64_t)cursor_left(&block->whole);
        if ((syncer->allowed_bytes <= 0 || (syncer->size_is_unchecked && !block->head.open)) &&
            !wait_for_room(syncer, error)) {
            return false;
        }
    }
    return true;
}

static bool run(void *context, Latch *latch, GError **error)
{
    TrailSyncer *syncer = context;

    while (latch_check(latch, error) && (clock_ms() < syncer->check_due_ms || wait_for_room(syncer, error)) &&
           append_queued(syncer, error) && sync_and_publish(syncer, error) &&
           (mailbox_count(syncer->blocks) > 0 || latch_wait(latch, ROOM_CHECK_MS, error))) {
    }
    return false;
}

TrailSyncer *trail_syncer_start(TrailWriter *writer, const ConfigTrail *config, Runner *runner)
{
    TrailSyncer *syncer = g_new(TrailSyncer, 1);

    *syncer = (TrailSyncer){.writer = writer,
                            .config = config,
                            .runner = runner,
                            .latch = latch_new(),
                            .blocks = mailbox_new(QUEUE_BLOCKS, g_free)};
    syncer->thread = thread_start("syncer", run, syncer, syncer->latch, runner_latch(runner));
    return syncer;
}

void trail_syncer_free(TrailSyncer *syncer)
{
    thread_free(syncer->thread);
    mailbox_free(syncer->blocks);
    latch_free(syncer->latch);
    g_free(syncer);
}

bool trail_syncer_has_room(const TrailSyncer *syncer)
{
    return syncer->queued_bytes < QUEUE_BYTES;
}

void trail_syncer_add(TrailSyncer *syncer, const Block *block)
{
    const size_t length = cursor_left(&block->whole);
    Block *copy = g_malloc(sizeof *copy + length);

    *copy = (Block){.head = block->head, .whole = cursor_over(memcpy(copy + 1, block->whole.at, length), length)};
    syncer->queued_bytes += length;
    mailbox_put(syncer->blocks, copy, runner_latch(syncer->runner));
    latch_wake(syncer->latch);
}

bool trail_syncer_check(const TrailSyncer *syncer, GError **error)
{
    return thread_check(syncer->thread, error);
}
