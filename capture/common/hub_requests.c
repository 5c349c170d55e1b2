#include "capture/common/hub_requests.h"

#include "proto/message.h"

struct HubRequests {
    Latch *latch;
    GMutex lock;
    Pb__Spec *spec;
    int64_t heartbeat_ms;
    Requests requests;
    Trail *changes;
    Trail *snapshot;
    uint64_t snapshot_name;
};

void requests_clear(Requests *requests)
{
    message_free(requests->cut);
    g_clear_pointer(&requests->marks, g_array_unref);
}

HubRequests *hub_requests_new(void)
{
    HubRequests *hub_requests = g_new0(HubRequests, 1);

    hub_requests->latch = latch_new();
    g_mutex_init(&hub_requests->lock);
    return hub_requests;
}

static void withdraw_snapshot(HubRequests *hub_requests)
{
    if (hub_requests->snapshot != NULL) {
        trail_discard(hub_requests->snapshot);
        g_clear_pointer(&hub_requests->snapshot, trail_unref);
    }
}

void hub_requests_free(HubRequests *hub_requests)
{
    withdraw_snapshot(hub_requests);
    g_clear_pointer(&hub_requests->changes, trail_unref);
    requests_clear(&hub_requests->requests);
    message_free(hub_requests->spec);
    g_mutex_clear(&hub_requests->lock);
    latch_free(hub_requests->latch);
    g_free(hub_requests);
}

Latch *hub_requests_latch(HubRequests *hub_requests)
{
    return hub_requests->latch;
}

void hub_requests_take_welcome(HubRequests *hub_requests, const Pb__Welcome *welcome)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    message_free(hub_requests->spec);
    hub_requests->spec = message_copy(welcome->spec);
    hub_requests->heartbeat_ms = (int64_t)MIN(welcome->heartbeat_ms, INT64_MAX / 2);
    latch_wake(hub_requests->latch);
}

int64_t hub_requests_heartbeat_ms(HubRequests *hub_requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);
    return hub_requests->heartbeat_ms;
}

Pb__Spec *hub_requests_spec(HubRequests *hub_requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);
    return hub_requests->spec != NULL ? message_copy(hub_requests->spec) : NULL;
}

void hub_requests_ask_mark(HubRequests *hub_requests, uint64_t token)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    if (hub_requests->requests.marks == NULL) {
        hub_requests->requests.marks = g_array_new(FALSE, FALSE, sizeof token);
    }
    g_array_append_val(hub_requests->requests.marks, token);
    latch_wake(hub_requests->latch);
}

void hub_requests_ask_cut(HubRequests *hub_requests, const Pb__CutRequest *request)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    message_free(hub_requests->requests.cut);
    hub_requests->requests.cut = message_copy(request);
    latch_wake(hub_requests->latch);
}

void hub_requests_forget(HubRequests *hub_requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    g_clear_pointer(&hub_requests->requests.cut, message_free);
    g_clear_pointer(&hub_requests->requests.marks, g_array_unref);
    hub_requests->requests.are_forgotten = true;
    withdraw_snapshot(hub_requests);
    latch_wake(hub_requests->latch);
}

Requests hub_requests_collect(HubRequests *hub_requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);
    const Requests requests = hub_requests->requests;

    hub_requests->requests = (Requests){0};
    return requests;
}

bool hub_requests_has_news(HubRequests *hub_requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);
    return hub_requests->requests.marks != NULL || hub_requests->requests.cut != NULL ||
           hub_requests->requests.are_forgotten;
}

void hub_requests_offer(HubRequests *hub_requests, uint64_t snapshot, Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    if (snapshot == 0) {
        g_clear_pointer(&hub_requests->changes, trail_unref);
        hub_requests->changes = trail_ref(trail);
    } else {
        withdraw_snapshot(hub_requests);
        hub_requests->snapshot = trail_ref(trail);
        hub_requests->snapshot_name = snapshot;
    }
}

Trail *hub_requests_take_trail(HubRequests *hub_requests, uint64_t snapshot)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&hub_requests->lock);

    if (snapshot == 0) {
        return hub_requests->changes != NULL ? trail_ref(hub_requests->changes) : NULL;
    }
    return snapshot == hub_requests->snapshot_name ? g_steal_pointer(&hub_requests->snapshot) : NULL;
}
