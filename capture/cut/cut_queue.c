#include "capture/cut/cut_queue.h"

#include "proto/message.h"

#include <stdatomic.h>

enum {
    MOST_CUTS = 8
};

typedef struct {
    Pb__Cut *cut;
    uint64_t lsn;
    uint64_t read_lsn;
} Waiting;

struct CutQueue {
    Latch *reader;
    atomic_bool is_closed;
    atomic_bool has_cuts; /* spares the reader a lock for each transaction */
    GMutex lock;
    GQueue cuts;
    Pb__Plan *posted;
};

static void waiting_free(void *data)
{
    Waiting *waiting = data;

    message_free(waiting->cut);
    g_free(waiting);
}

CutQueue *cut_queue_new(Latch *reader)
{
    CutQueue *cut_queue = g_new0(CutQueue, 1);

    cut_queue->reader = reader;
    g_mutex_init(&cut_queue->lock);
    return cut_queue;
}

void cut_queue_free(CutQueue *cut_queue)
{
    g_queue_clear_full(&cut_queue->cuts, waiting_free);
    message_free(cut_queue->posted);
    g_mutex_clear(&cut_queue->lock);
    g_free(cut_queue);
}

void cut_queue_close(CutQueue *cut_queue)
{
    cut_queue->is_closed = true;
}

void cut_queue_open(CutQueue *cut_queue)
{
    cut_queue->is_closed = false;
    latch_wake(cut_queue->reader);
}

void cut_queue_add(CutQueue *cut_queue, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cut_queue->lock);

    g_queue_push_tail(&cut_queue->cuts, g_memdup2(&(Waiting){cut, lsn, read_lsn}, sizeof(Waiting)));
    cut_queue->has_cuts = true;
    latch_wake(cut_queue->reader);
}

bool cut_queue_has_room(CutQueue *cut_queue)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cut_queue->lock);

    return cut_queue->cuts.length < MOST_CUTS;
}

bool cut_queue_is_open(const CutQueue *cut_queue)
{
    return !cut_queue->is_closed;
}

Pb__Cut *cut_queue_take(CutQueue *cut_queue, uint64_t lsn, uint64_t *read_lsn)
{
    if (!cut_queue->has_cuts) {
        return NULL;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cut_queue->lock);
    if (((Waiting *)g_queue_peek_head(&cut_queue->cuts))->lsn > lsn) {
        return NULL;
    }
    g_autofree Waiting *due = g_queue_pop_head(&cut_queue->cuts);
    cut_queue->has_cuts = !g_queue_is_empty(&cut_queue->cuts);
    g_clear_pointer(&cut_queue->posted, message_free);
    *read_lsn = due->read_lsn;
    return due->cut;
}

void cut_queue_post(CutQueue *cut_queue, const Pb__Plan *plan)
{
    Pb__Plan *copy = message_copy(plan);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cut_queue->lock);

    message_free(cut_queue->posted);
    cut_queue->posted = copy;
}

Pb__Plan *cut_queue_collect(CutQueue *cut_queue)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cut_queue->lock);

    return cut_queue->has_cuts ? NULL : g_steal_pointer(&cut_queue->posted);
}
