#include "capture/desk.h"

#include "proto/message.h"

struct Desk {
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

Desk *desk_new(void)
{
    Desk *desk = g_new0(Desk, 1);

    desk->latch = latch_new();
    g_mutex_init(&desk->lock);
    return desk;
}

static void withdraw_snapshot(Desk *desk)
{
    if (desk->snapshot != NULL) {
        trail_discard(desk->snapshot);
        g_clear_pointer(&desk->snapshot, trail_unref);
    }
}

void desk_free(Desk *desk)
{
    withdraw_snapshot(desk);
    g_clear_pointer(&desk->changes, trail_unref);
    requests_clear(&desk->requests);
    message_free(desk->spec);
    g_mutex_clear(&desk->lock);
    latch_free(desk->latch);
    g_free(desk);
}

Latch *desk_latch(Desk *desk)
{
    return desk->latch;
}

void desk_take_welcome(Desk *desk, const Pb__Welcome *welcome)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    message_free(desk->spec);
    desk->spec = message_copy(welcome->spec);
    desk->heartbeat_ms = (int64_t)MIN(welcome->heartbeat_ms, INT64_MAX / 2);
    latch_wake(desk->latch);
}

int64_t desk_heartbeat_ms(Desk *desk)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);
    return desk->heartbeat_ms;
}

Pb__Spec *desk_spec(Desk *desk)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);
    return desk->spec != NULL ? message_copy(desk->spec) : NULL;
}

void desk_ask_mark(Desk *desk, uint64_t token)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    if (desk->requests.marks == NULL) {
        desk->requests.marks = g_array_new(FALSE, FALSE, sizeof token);
    }
    g_array_append_val(desk->requests.marks, token);
    latch_wake(desk->latch);
}

void desk_ask_cut(Desk *desk, const Pb__CutRequest *request)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    message_free(desk->requests.cut);
    desk->requests.cut = message_copy(request);
    latch_wake(desk->latch);
}

void desk_forget(Desk *desk)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    g_clear_pointer(&desk->requests.cut, message_free);
    g_clear_pointer(&desk->requests.marks, g_array_unref);
    desk->requests.are_forgotten = true;
    withdraw_snapshot(desk);
    latch_wake(desk->latch);
}

Requests desk_collect(Desk *desk)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);
    const Requests requests = desk->requests;

    desk->requests = (Requests){0};
    return requests;
}

bool desk_has_news(Desk *desk)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);
    return desk->requests.marks != NULL || desk->requests.cut != NULL || desk->requests.are_forgotten;
}

void desk_offer(Desk *desk, uint64_t snapshot, Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    if (snapshot == 0) {
        g_clear_pointer(&desk->changes, trail_unref);
        desk->changes = trail_ref(trail);
    } else {
        withdraw_snapshot(desk);
        desk->snapshot = trail_ref(trail);
        desk->snapshot_name = snapshot;
    }
}

Trail *desk_take_trail(Desk *desk, uint64_t snapshot)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&desk->lock);

    if (snapshot == 0) {
        return desk->changes != NULL ? trail_ref(desk->changes) : NULL;
    }
    return snapshot == desk->snapshot_name ? g_steal_pointer(&desk->snapshot) : NULL;
}
