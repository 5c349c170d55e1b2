#include "spoke/orders.h"

#include "proto/message.h"

void orders_init(Orders *orders)
{
    *orders = (Orders){.resyncs = g_async_queue_new_full(message_free),
                       .skips = g_async_queue_new_full(message_free),
                       .retrials = g_async_queue_new_full(message_free),
                       .policies = g_async_queue_new_full(message_free),
                       .in_force = MESSAGE_NEW(policies)};
}

void orders_clear(Orders *orders)
{
    g_async_queue_unref(orders->resyncs);
    g_async_queue_unref(orders->skips);
    g_async_queue_unref(orders->retrials);
    g_async_queue_unref(orders->policies);
    message_free(orders->in_force);
}

static void empty(GAsyncQueue *queue)
{
    for (void *message = NULL; (message = g_async_queue_try_pop(queue)) != NULL;) {
        message_free(message);
    }
}

void orders_forget(Orders *orders)
{
    orders->is_excused = false;
    empty(orders->skips);
    empty(orders->retrials);
}

void orders_set_policies(Orders *orders, const Pb__Policies *policies)
{
    empty(orders->policies);
    g_async_queue_push(orders->policies, policies != NULL ? message_copy(policies) : MESSAGE_NEW(policies));
}

const Pb__Policies *orders_policies(Orders *orders)
{
    Pb__Policies *newer = g_async_queue_try_pop(orders->policies);

    if (newer != NULL) {
        message_free(orders->in_force);
        orders->in_force = newer;
    }
    return orders->in_force;
}
