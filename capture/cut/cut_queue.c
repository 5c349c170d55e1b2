#include "capture/cut/cut_queue.h"

#include "base/mailbox.h"
#include "proto/message.h"

/* Each cut holds a whole plan. The control thread cannot wait for room while it has the gate closed, so it begins a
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
    StreamGate *gate;
    uint64_t last_lsn;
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

    *queue = (CutQueue){stream, stream_gate_new(stream), 0, mailbox_new(MOST_CUTS, queued_cut_free)};
    return queue;
}

void cut_queue_free(CutQueue *queue)
{
    mailbox_free(queue->cuts);
    stream_gate_free(queue->gate);
    g_free(queue);
}

StreamGate *cut_queue_gate(const CutQueue *queue)
{
    return queue->gate;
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
    queue->last_lsn = MAX(queue->last_lsn, lsn);
    latch_wake(queue->stream);
}

uint64_t cut_queue_last_lsn(const CutQueue *queue)
{
    return queue->last_lsn;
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
