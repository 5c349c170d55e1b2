#include "capture/common/hub_requests.h"

#include "base/mailbox.h"
#include "proto/message.h"

#include <stdatomic.h>

enum {
    MOST_MARKS = 10000 /* each `wait` command asks for one */
};

typedef struct {
    Trail *trail; /* NULL once it is withdrawn */
    uint64_t name;
} SnapshotOffer;

struct HubRequests {
    Latch *latch;
    Mailbox *marks;           /* of uint64_t, their tokens */
    Mailbox *cuts[HUB_ROLES]; /* of Pb__CutRequest */
    atomic_bool has_standby;

    GMutex lock; /* guards the rest */
    Pb__Spec *spec;
    int64_t heartbeat_ms;
    Trail *changes;
    SnapshotOffer snapshots[HUB_ROLES];
};

HubRequests *hub_requests_new(void)
{
    HubRequests *requests = g_new(HubRequests, 1);

    *requests = (HubRequests){.latch = latch_new(), .marks = mailbox_new(MOST_MARKS, g_free)};
    for (HubRole hub = 0; hub < HUB_ROLES; hub++) {
        requests->cuts[hub] = mailbox_new(1, message_free);
    }
    g_mutex_init(&requests->lock);
    return requests;
}

static void withdraw_snapshot(SnapshotOffer *offer)
{
    if (offer->trail != NULL) {
        trail_discard(offer->trail);
        g_clear_pointer(&offer->trail, trail_unref);
    }
}

void hub_requests_free(HubRequests *requests)
{
    for (HubRole hub = 0; hub < HUB_ROLES; hub++) {
        withdraw_snapshot(&requests->snapshots[hub]);
        mailbox_free(requests->cuts[hub]);
    }
    g_clear_pointer(&requests->changes, trail_unref);
    mailbox_free(requests->marks);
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

void hub_requests_ask_cut(HubRequests *requests, HubRole hub, const Pb__CutRequest *request)
{
    mailbox_replace(requests->cuts[hub], message_copy(request));
    latch_wake(requests->latch);
}

void hub_requests_cancel_cut(HubRequests *requests, HubRole hub)
{
    hub_requests_ask_cut(requests, hub, &(Pb__CutRequest)PB__CUT_REQUEST__INIT);
}

void hub_requests_lose_hub(HubRequests *requests, HubRole hub)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    withdraw_snapshot(&requests->snapshots[hub]);
    hub_requests_cancel_cut(requests, hub);
}

void hub_requests_forget_marks(HubRequests *requests)
{
    mailbox_clear(requests->marks);
}

void hub_requests_forget(HubRequests *requests)
{
    hub_requests_forget_marks(requests);
    hub_requests_cancel_cut(requests, HUB_ACTIVE);
    hub_requests_lose_hub(requests, HUB_STANDBY);
}

void hub_requests_release_snapshots(HubRequests *requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    for (SnapshotOffer *offer = requests->snapshots; offer < requests->snapshots + HUB_ROLES; offer++) {
        if (offer->trail != NULL && trail_is_discarded(offer->trail)) {
            withdraw_snapshot(offer);
        }
    }
}

void hub_requests_set_has_standby(HubRequests *requests, bool has_standby)
{
    requests->has_standby = has_standby;
}

bool hub_requests_has_standby(HubRequests *requests)
{
    return requests->has_standby;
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
    return mailbox_take(requests->cuts[HUB_ACTIVE]);
}

Pb__CutRequest *hub_requests_take_fill(HubRequests *requests)
{
    return mailbox_take(requests->cuts[HUB_STANDBY]);
}

bool hub_requests_are_waiting(HubRequests *requests)
{
    return mailbox_count(requests->marks) > 0 || mailbox_count(requests->cuts[HUB_ACTIVE]) > 0 ||
           mailbox_count(requests->cuts[HUB_STANDBY]) > 0;
}

void hub_requests_offer_changes(HubRequests *requests, Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    g_clear_pointer(&requests->changes, trail_unref);
    requests->changes = trail_ref(trail);
}

Trail *hub_requests_changes(HubRequests *requests)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);
    return requests->changes != NULL ? trail_ref(requests->changes) : NULL;
}

void hub_requests_offer_snapshot(HubRequests *requests, HubRole hub, uint64_t name, Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    withdraw_snapshot(&requests->snapshots[hub]);
    requests->snapshots[hub] = (SnapshotOffer){trail_ref(trail), name};
}

Trail *hub_requests_take_snapshot(HubRequests *requests, HubRole hub, uint64_t name)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&requests->lock);

    for (SnapshotOffer *offer = &requests->snapshots[hub]; offer < requests->snapshots + HUB_ROLES; offer++) {
        if (offer->name == name && offer->trail != NULL) {
            return trail_ref(offer->trail);
        }
    }
    return NULL;
}
