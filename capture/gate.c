#include "capture/gate.h"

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

struct Gate {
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

Gate *gate_new(Latch *reader)
{
    Gate *gate = g_new0(Gate, 1);

    gate->reader = reader;
    g_mutex_init(&gate->lock);
    return gate;
}

void gate_free(Gate *gate)
{
    g_queue_clear_full(&gate->cuts, waiting_free);
    message_free(gate->posted);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

void gate_close(Gate *gate)
{
    gate->is_closed = true;
}

void gate_open(Gate *gate)
{
    gate->is_closed = false;
    latch_wake(gate->reader);
}

void gate_add(Gate *gate, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    g_queue_push_tail(&gate->cuts, g_memdup2(&(Waiting){cut, lsn, read_lsn}, sizeof(Waiting)));
    gate->has_cuts = true;
    latch_wake(gate->reader);
}

bool gate_has_room(Gate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    return gate->cuts.length < MOST_CUTS;
}

bool gate_is_open(const Gate *gate)
{
    return !gate->is_closed;
}

Pb__Cut *gate_take(Gate *gate, uint64_t lsn, uint64_t *read_lsn)
{
    if (!gate->has_cuts) {
        return NULL;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);
    if (((Waiting *)g_queue_peek_head(&gate->cuts))->lsn > lsn) {
        return NULL;
    }
    g_autofree Waiting *due = g_queue_pop_head(&gate->cuts);
    gate->has_cuts = !g_queue_is_empty(&gate->cuts);
    g_clear_pointer(&gate->posted, message_free);
    *read_lsn = due->read_lsn;
    return due->cut;
}

void gate_post(Gate *gate, const Pb__Plan *plan)
{
    Pb__Plan *copy = message_copy(plan);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    message_free(gate->posted);
    gate->posted = copy;
}

Pb__Plan *gate_collect(Gate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    return gate->has_cuts ? NULL : g_steal_pointer(&gate->posted);
}
