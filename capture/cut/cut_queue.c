#include "capture/cut/cut_queue.h"

#include "base/mailbox.h"
#include "proto/message.h"

#include <stdatomic.h>

/* Each cut holds a whole plan. The control thread cannot wait for room while it has the queue closed, so it begins a
 * round only if all the cuts of that round will fit. */
enum {
    MOST_CUTS = 16,
    MOST_CUTS_IN_A_ROUND = 8
};

typedef struct {
    Pb__Cut *cut;
    uint64_t lsn;
    uint64_t read_lsn;
} QueuedCut;

struct CutQueue {
    Latch *stream;
    atomic_bool is_closed;
    Mailbox *cuts; /* of QueuedCut */
};

static void queued_cut_free(void *data)
{
    QueuedCut *queued = data;

    message_free(queued->cut);
    g_free(queued);
}

CutQueue *cut_queue_new(Latch *stream)
{
    CutQueue *queue = g_new(CutQueue, 1);

    *queue = (CutQueue){stream, false, mailbox_new(MOST_CUTS, queued_cut_free)};
    return queue;
}

void cut_queue_free(CutQueue *queue)
{
    mailbox_free(queue->cuts);
    g_free(queue);
}

void cut_queue_close(CutQueue *queue)
{
    queue->is_closed = true;
}

void cut_queue_open(CutQueue *queue)
{
    queue->is_closed = false;
    latch_wake(queue->stream);
}

bool cut_queue_has_room(CutQueue *queue)
{
    return mailbox_count(queue->cuts) + MOST_CUTS_IN_A_ROUND <= MOST_CUTS;
}

void cut_queue_add(CutQueue *queue, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn)
{
    if (!mailbox_try_put(queue->cuts, g_memdup2(&(QueuedCut){cut, lsn, read_lsn}, sizeof(QueuedCut)))) {
        g_error("one round of the control thread has made more than %d cuts", MOST_CUTS_IN_A_ROUND);
    }
    latch_wake(queue->stream);
}

bool cut_queue_is_open(const CutQueue *queue)
{
    return !queue->is_closed;
}

Pb__Cut *cut_queue_take(CutQueue *queue, uint64_t lsn, uint64_t *read_lsn)
{
    const QueuedCut *next = mailbox_peek(queue->cuts);

    if (next == NULL || next->lsn > lsn) {
        return NULL;
    }
    g_autofree QueuedCut *due = mailbox_take(queue->cuts);
    *read_lsn = due->read_lsn;
    return due->cut;
}
