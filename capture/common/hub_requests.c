#include "capture/common/hub_requests.h"

#include "base/mailbox.h"
#include "proto/message.h"

enum {
    MOST_MARKS = 10000 /* each `wait` command asks for one */
};

struct HubRequests {
    Latch *latch;
    Mailbox *marks; /* of uint64_t, their tokens */
    Mailbox *cut;   /* of Pb__CutRequest */

    GMutex lock; /* guards the rest */
    Pb__Spec *spec;
    int64_t heartbeat_ms;
    Trail *changes;
    Trail *snapshot;
    uint64_t snapshot_name;
};

HubRequests *hub_requests_new(void)
{
    HubRequests *requests = g_new(HubRequests, 1);

    *requests = (HubRequests){
        .latch = latch_new(), .marks = mailbox_new(MOST_MARKS, g_free), .cut = mailbox_new(1, message_free)};
    g_mutex_init(&requests->lock);
    return requests;
}

static void withdraw_snapshot(HubRequests *requests)
{
    if (requests->snapshot != NULL) {
        trail_discard(requests->snapshot);
        g_clear_pointer(&requests->snapshot, trail_unref);
    }
}

void hub_requests_free(HubRequests *requests)
{
    withdraw_snapshot(requests);
    g_clear_pointer(&requests->changes, trail_unref);
    mailbox_free(requests->marks);
    mailbox_free(requests->cut);
    message_free(requests->spec);
    g_mutex_clear(&requests->lock);
    latch_free(requests->latch);
    g_free(requests);
}

Latch *hub_requests_latch(HubRequests *requests)
{
    return requests->latch;
}

void hub_requests_take_welcome(HubRequests *requests, const Pb__Welcome *welcome)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    message_free(requests->spec);
    requests->spec = message_copy(welcome->spec);
    requests->heartbeat_ms = (int64_t)MIN(welcome->heartbeat_ms, INT64_MAX / 2);
    latch_wake(requests->latch);
}

int64_t hub_requests_heartbeat_ms(HubRequests *requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);
    return requests->heartbeat_ms;
}

Pb__Spec *hub_requests_spec(HubRequests *requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);
    return requests->spec != NULL ? message_copy(requests->spec) : NULL;
}

bool hub_requests_ask_mark(HubRequests *requests, uint64_t token, GError **error)
{
    uint64_t *copy = g_memdup2(&token, sizeof token);

    if (!mailbox_try_put(requests->marks, copy)) {
        g_free(copy);
        return error_set(error, ERROR_RETRY, "%d marks are already waiting to be written on the source", MOST_MARKS);
    }
    latch_wake(requests->latch);
    return true;
}

void hub_requests_ask_cut(HubRequests *requests, const Pb__CutRequest *request)
{
    mailbox_replace(requests->cut, message_copy(request));
    latch_wake(requests->latch);
}

void hub_requests_forget(HubRequests *requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    withdraw_snapshot(requests);
    mailbox_clear(requests->marks);
    hub_requests_ask_cut(requests, &(Pb__CutRequest)PB__CUT_REQUEST__INIT);
}

GPtrArray *hub_requests_take_marks(HubRequests *requests)
{
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);

    for (void *token = NULL; tokens->len < MOST_MARKS && (token = mailbox_take(requests->marks)) != NULL;) {
        g_ptr_array_add(tokens, token);
    }
    return tokens;
}

Pb__CutRequest *hub_requests_take_cut(HubRequests *requests)
{
    return mailbox_take(requests->cut);
}

bool hub_requests_are_waiting(HubRequests *requests)
{
    return mailbox_count(requests->marks) > 0 || mailbox_count(requests->cut) > 0;
}

void hub_requests_offer(HubRequests *requests, uint64_t snapshot, Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    if (snapshot == 0) {
        g_clear_pointer(&requests->changes, trail_unref);
        requests->changes = trail_ref(trail);
    } else {
        withdraw_snapshot(requests);
        requests->snapshot = trail_ref(trail);
        requests->snapshot_name = snapshot;
    }
}

Trail *hub_requests_take_trail(HubRequests *requests, uint64_t snapshot)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    if (snapshot == 0) {
        return requests->changes != NULL ? trail_ref(requests->changes) : NULL;
    }
    return snapshot == requests->snapshot_name ? g_steal_pointer(&requests->snapshot) : NULL;
}
