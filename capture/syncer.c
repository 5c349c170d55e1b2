#include "capture/syncer.h"

#include "base/clock.h"
#include "base/worker.h"

#include <stdatomic.h>

enum {
    ROOM_BYTES = 16 << 20,
    PURGE_MS = 1000
};

struct Syncer {
    TrailWriter *writer;
    Latch *latch;
    Latch *producer;
    Worker *worker;
    GAsyncQueue *blocks; /* of Block, each followed by its bytes in one allocation */
    atomic_size_t queued_bytes;
};

/* Takes only what is there already, so that a steady flow cannot put the sync off. */
static bool append_queued(Syncer *syncer, GError **error)
{
    for (int count = g_async_queue_length(syncer->blocks); count > 0; count--) {
        g_autofree Block *block = g_async_queue_pop(syncer->blocks);
        if (!trail_writer_append(syncer->writer, block, error)) {
            return false;
        }
        if (atomic_fetch_sub(&syncer->queued_bytes, cursor_left(&block->whole)) >= ROOM_BYTES) {
            latch_wake(syncer->producer);
        }
    }
    return true;
}

static bool run(void *context, Latch *latch, GError **error)
{
    Syncer *syncer = context;
    int64_t purge_due_ms = 0;

    while (latch_check(latch, error) && append_queued(syncer, error) && trail_writer_sync(syncer->writer, error)) {
        trail_writer_publish(syncer->writer);
        if (clock_ms() >= purge_due_ms) {
            purge_due_ms = clock_ms() + PURGE_MS;
            if (!trail_writer_purge(syncer->writer, error)) {
                return false;
            }
        }
        if (g_async_queue_length(syncer->blocks) == 0 && !latch_wait(latch, PURGE_MS, error)) {
            return false;
        }
    }
    return false;
}

Syncer *syncer_start(TrailWriter *writer, Latch *producer)
{
    Syncer *syncer = g_new(Syncer, 1);

    *syncer = (Syncer){
        .writer = writer, .latch = latch_new(), .producer = producer, .blocks = g_async_queue_new_full(g_free)};
    syncer->worker = worker_start("syncer", run, syncer, syncer->latch, producer);
    return syncer;
}

void syncer_free(Syncer *syncer)
{
    worker_free(syncer->worker);
    g_async_queue_unref(syncer->blocks);
    latch_free(syncer->latch);
    g_free(syncer);
}

bool syncer_has_room(const Syncer *syncer)
{
    return syncer->queued_bytes < ROOM_BYTES;
}

void syncer_add(Syncer *syncer, const Block *block)
{
    const size_t length = cursor_left(&block->whole);
    Block *copy = g_malloc(sizeof *copy + length);

    *copy = (Block){.head = block->head, .whole = cursor_over(memcpy(copy + 1, block->whole.at, length), length)};
    syncer->queued_bytes += length;
    g_async_queue_push(syncer->blocks, copy);
    latch_wake(syncer->latch);
}

bool syncer_check(const Syncer *syncer, GError **error)
{
    return worker_check(syncer->worker, error);
}
