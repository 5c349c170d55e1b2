#include "target/apply/discard_list.h"

#include "base/thread.h"
#include "net/replies.h"
#include "proto/message.h"

enum {
    MAX_LISTED = 1000,
    DISCARDS_PER_FRAME = 20
};

struct DiscardList {
    TargetOptions *options;
    Connection *conn;
    Pb__AgentRequest *request;
    Latch *latch;
    Thread *thread;
};

static bool run(void *context, Latch *latch, GError **error)
{
    const DiscardList *list = context;
    const TargetDriver *driver = list->options->driver;
    g_autoptr(Pb__Reply) all = MESSAGE_NEW(reply);
    g_autoptr(GError) failure = NULL;
    Pb__Reply part = PB__REPLY__INIT;
    Target *target = driver->open(list->options, latch, &failure);

    if (target != NULL) {
        driver->discards->list(target, list->request, MAX_LISTED, all, &failure);
        driver->close(target, CLOSE_AT_ONCE);
    }
    part.token = list->request->token;
    part.source = list->request->source;
    for (size_t first = 0; first < all->n_discards; first += DISCARDS_PER_FRAME) {
        part.discards = all->discards + first;
        part.n_discards = MIN(all->n_discards - first, DISCARDS_PER_FRAME);
        CONNECTION_SEND(list->conn, REPLY, reply, &part);
    }
    part.n_discards = 0;
    part.unsettled = all->unsettled;
    part.open = all->open;
    reply_send_last(list->conn, list->request, part, failure);
    return latch_check(latch, error);
}

DiscardList *discard_list_start(TargetOptions *options, Connection *conn, const Pb__AgentRequest *request)
{
    DiscardList *list = g_new(DiscardList, 1);

    *list = (DiscardList){options, connection_ref(conn), message_copy(request), latch_new(), NULL};
    list->thread = thread_start("discards", run, list, list->latch, NULL);
    return list;
}

void discard_list_free(DiscardList *list)
{
    thread_free(list->thread);
    latch_free(list->latch);
    message_free(list->request);
    connection_unref(list->conn);
    g_free(list);
}

bool discard_list_has_ended(const DiscardList *list)
{
    return thread_has_ended(list->thread);
}
