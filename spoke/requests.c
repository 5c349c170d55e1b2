#include "spoke/requests.h"

#include "proto/message.h"

void spoke_requests_init(SpokeRequests *requests)
{
    *requests = (SpokeRequests){.resyncs = g_async_queue_new_full(message_free),
                                .skips = g_async_queue_new_full(message_free),
                                .retrials = g_async_queue_new_full(message_free),
                                .policies = g_async_queue_new_full(message_free),
                                .in_force = MESSAGE_NEW(policies)};
}

void spoke_requests_clear(SpokeRequests *requests)
{
    g_async_queue_unref(requests->resyncs);
    g_async_queue_unref(requests->skips);
    g_async_queue_unref(requests->retrials);
    g_async_queue_unref(requests->policies);
    message_free(requests->in_force);
}

static void empty(GAsyncQueue *queue)
{
    for (void *message = NULL; (message = g_async_queue_try_pop(queue)) != NULL;) {
        message_free(message);
    }
}

void spoke_requests_forget(SpokeRequests *requests)
{
    requests->is_excused = false;
    empty(requests->skips);
    empty(requests->retrials);
}

void spoke_requests_set_policies(SpokeRequests *requests, const Pb__Policies *policies)
{
    empty(requests->policies);
    g_async_queue_push(requests->policies, policies != NULL ? message_copy(policies) : MESSAGE_NEW(policies));
}

const Pb__Policies *spoke_requests_policies(SpokeRequests *requests)
{
    Pb__Policies *newer = g_async_queue_try_pop(requests->policies);

    if (newer != NULL) {
        message_free(requests->in_force);
        requests->in_force = newer;
    }
    return requests->in_force;
}
