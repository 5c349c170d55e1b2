#include "capture/hub_connections.h"

#include "base/clock.h"
#include "capture/common/slot.h"
#include "capture/reload_check.h"
#include "net/agent_directory.h"
#include "net/hub_links.h"
#include "net/replies.h"
#include "trail/sender.h"
#include "trail/snapshot_stream.h"

enum {
    TASK_THREADS = 4
};

typedef struct {
    HubConnections *all;
    Connection *conn;      /* borrowed; NULL while the hub is not connected */
    TrailSender *sender;   /* likewise */
    Position acknowledged; /* of the trail of changes; it is kept while the hub is away */
} HubConnection;

struct HubConnections {
    Loop *loop;
    const CaptureContext *capture;
    Runner *runner;
    HubRequests *requests;
    TaskPool *tasks;
    HubLinks *links;
    HubConnection hubs[HUBS_MAX];
    size_t count;
    const HubConnection *active;  /* may be NULL */
    const HubConnection *awaited; /* it was active, and may come back for its cut or snapshot; or NULL */
    int64_t awaited_until_ms;
    ReloadCheck *reload_check;
    atomic_bool *is_removed;
    Alarm *status_file_alarm;
};

static HubRole role_of(const HubConnection *hub)
{
    return hub == hub->all->active ? HUB_ACTIVE : HUB_STANDBY;
}

static size_t count_connected(const HubConnections *all)
{
    size_t count = 0;

    for (size_t i = 0; i < all->count; i++) {
        count += all->hubs[i].conn != NULL;
    }
    return count;
}

static bool find_trail(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const HubConnection *hub = context;
    /* A hub that is back resumes its snapshot before it has been chosen again. */
    const HubRole role = hub == hub->all->awaited ? HUB_ACTIVE : role_of(hub);

    *trail = wanted->snapshot != 0 ? hub_requests_take_snapshot(hub->all->requests, role, wanted->snapshot)
                                   : hub_requests_changes(hub->all->requests);
    if (*trail == NULL) {
        return error_set(error, ERROR_RETRY, "capture has no such trail");
    }
    const Position after = position_from_message(wanted->after);
    const Position end = trail_readable(*trail);
    if (after.epoch == end.epoch && after.sequence > end.sequence) {
        g_clear_pointer(trail, trail_unref);
        error_set(error, ERROR_PROBLEM,
                  "the hub is ahead of capture's trail, so that trail was restored from a backup or is damaged");
        return slot_hint_reset(hub->all->capture->name, error);
    }
    return true;
}

static Position acknowledged_in(const HubConnection *hub, Trail *trail)
{
    return hub->acknowledged.epoch == trail_readable(trail).epoch ? hub->acknowledged : (Position){0};
}

/* Only the active hub can make capture wait. What the standby lacks is kept for as long as there is room. */
static void acknowledge(void *context, Trail *trail, const Position *position)
{
    HubConnection *hub = context;
    const HubConnections *all = hub->all;
    uint64_t slowest = UINT64_MAX;

    hub->acknowledged = *position;
    for (size_t i = 0; i < all->count; i++) {
        slowest = MIN(slowest, acknowledged_in(&all->hubs[i], trail).sequence);
    }
    trail_keep_after(trail, slowest);
    if (hub == all->active) {
        trail_acknowledge(trail, position);
    }
}

/* The hub needs this to tell a spoke that is only ahead of the hub from one that is ahead of the source. */
static void report_end(const HubConnections *all)
{
    g_autoptr(Trail) trail = hub_requests_changes(all->requests);
    const Position end = trail != NULL ? trail_readable(trail) : (Position){0};
    Pb__Position *reported = runner_edit(all->runner)->position;

    if (end.epoch == reported->epoch && end.sequence > reported->sequence) {
        position_to_message(&end, reported);
    }
    runner_publish(all->runner);
}

/* The report tells a hub that has reconnected whether its request still stands. */
static void report_snapshot(const HubConnections *all, uint64_t snapshot)
{
    runner_edit(all->runner)->snapshot = snapshot;
    runner_publish(all->runner);
}

static void drop_snapshot(HubConnections *all)
{
    all->awaited = NULL;
    hub_requests_lose_hub(all->requests, HUB_ACTIVE);
    report_snapshot(all, 0);
}

static void on_status_file_due(void *context)
{
    HubConnections *all = context;

    if (all->awaited != NULL && clock_ms() >= all->awaited_until_ms) {
        drop_snapshot(all);
    }
    hub_requests_release_snapshots(all->requests);
    if (count_connected(all) == 0) {
        report_end(all);
        status_file_write(all->capture->directory, all->runner);
    }
    alarm_set(all->status_file_alarm, STATUS_FILE_MS);
}

static void abandon_reload_check(HubConnections *all)
{
    if (all->reload_check != NULL) {
        reload_check_abandon(g_steal_pointer(&all->reload_check), all->tasks);
    }
}

static void set_removed(const HubConnections *all, bool is_removed)
{
    if (atomic_exchange(all->is_removed, is_removed) != is_removed) {
        runner_restart(all->runner);
    }
}

static void take_proposal(const HubConnection *hub, const Pb__Proposal *proposal)
{
    HubConnections *all = hub->all;

    abandon_reload_check(all);
    set_removed(all, proposal->spec != NULL && proposal->step == PB__PROPOSAL__STEP__UNPREPARE);
    all->reload_check = proposal->spec != NULL ? reload_check_start(all->capture, hub->conn, proposal) : NULL;
}

static void on_opened(void *context, Connection *conn)
{
    HubConnection *hub = context;
    const HubConnections *all = hub->all;

    hub->conn = conn;
    hub->sender = trail_sender_new(all->loop, all->tasks, conn, all->capture->who, find_trail, hub);
    report_end(all);
    if (all->count > 1) {
        trail_sender_set_acknowledger(hub->sender, acknowledge);
        runner_add_observer(all->runner, conn);
        hub_requests_set_has_standby(all->requests, count_connected(all) > 1);
    }
}

/* Both hubs hear of the change, and ask again for what they still need. */
static void on_choice(void *context, bool is_chosen)
{
    HubConnection *hub = context;
    HubConnections *all = hub->all;
    g_autoptr(Trail) trail = hub_requests_changes(all->requests);

    if (is_chosen && all->awaited != NULL && all->awaited != hub) {
        drop_snapshot(all);
    }
    all->active = is_chosen ? hub : NULL;
    all->awaited = is_chosen ? NULL : hub;
    if (!is_chosen) {
        abandon_reload_check(all);
        all->awaited_until_ms = clock_ms() + CAPTURE_PATIENCE_MS;
    } else if (all->count > 1) {
        report_end(all);
        hub_requests_cancel_cut(all->requests, HUB_STANDBY);
    }
    if (is_chosen && all->count > 1 && trail != NULL) {
        const Position position = acknowledged_in(hub, trail);
        trail_acknowledge(trail, &position);
    }
    runner_set_connection(all->runner, is_chosen ? hub->conn : NULL);
}

static bool take_welcome(const HubConnections *all, const Pb__Frame *frame, GError **error)
{
    if (frame->welcome->spec == NULL) {
        return connection_unexpected(frame, error);
    }
    /* A hub that has removed the source does not welcome its capture. */
    if (all->reload_check == NULL) {
        set_removed(all, false);
    }
    pause_file_take_welcome(all->capture->directory, all->runner, frame->welcome);
    hub_requests_take_welcome(all->requests, frame->welcome);
    latch_wake(runner_latch(all->runner));
    return true;
}

static bool take_from_active(const HubConnection *hub, const Pb__Frame *frame, GError **error)
{
    HubConnections *all = hub->all;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        return take_welcome(all, frame, error);
    case PB__FRAME__BODY_AGENT_REQUEST:
        if (!request_is_pause_or_resume(frame->agent_request)) {
            return connection_unexpected(frame, error);
        }
        pause_file_take_request(all->capture->directory, all->runner, hub->conn, frame->agent_request);
        return true;
    case PB__FRAME__BODY_PROPOSAL:
        take_proposal(hub, frame->proposal);
        return true;
    case PB__FRAME__BODY_CUT:
        if (frame->cut->snapshot == 0) {
            drop_snapshot(all);
        } else {
            hub_requests_ask_cut(all->requests, HUB_ACTIVE, frame->cut);
            report_snapshot(all, frame->cut->snapshot);
        }
        return true;
    default:
        return trail_sender_take(hub->sender, frame, error);
    }
}

static void refuse_request(const HubConnection *hub, const Pb__AgentRequest *request)
{
    g_autoptr(GError) failure = NULL;

    error_set(&failure, ERROR_PROBLEM, "%s works with the other hub", hub->all->capture->who);
    error_hint(&failure, "repeat the command with --hub and the address of that hub");
    reply_send_last(hub->conn, request, (Pb__Reply)PB__REPLY__INIT, failure);
}

/* A hub may have sent more before it heard that it is the standby. That is dropped here, so that at most one hub
 * changes the rules, whatever the hubs believe. */
static bool take_from_standby(const HubConnection *hub, const Pb__Frame *frame, GError **error)
{
    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
    case PB__FRAME__BODY_PROPOSAL:
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        refuse_request(hub, frame->agent_request);
        return true;
    case PB__FRAME__BODY_CUT:
        if (frame->cut->snapshot == 0 ||
            (frame->cut->purpose == PB__PURPOSE__ROW_STORE_FILL && frame->cut->spec == NULL)) {
            hub_requests_ask_cut(hub->all->requests, HUB_STANDBY, frame->cut);
        }
        return true;
    default:
        return trail_sender_take(hub->sender, frame, error);
    }
}

static bool on_received(void *context, Connection *conn G_GNUC_UNUSED, Pb__Frame *frame, GError **error)
{
    const HubConnection *hub = context;

    if (frame->body_case == PB__FRAME__BODY_MARK) {
        return hub_requests_ask_mark(hub->all->requests, frame->mark->token, error);
    }
    if (frame->body_case == PB__FRAME__BODY_RETRY) {
        runner_retry(hub->all->runner, frame->retry->token);
        return true;
    }
    return role_of(hub) == HUB_ACTIVE ? take_from_active(hub, frame, error) : take_from_standby(hub, frame, error);
}

static void on_drained(void *context, Connection *conn G_GNUC_UNUSED)
{
    trail_sender_pump(((HubConnection *)context)->sender);
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    HubConnection *hub = context;
    const HubConnections *all = hub->all;

    if (hub->conn == NULL) {
        return;
    }
    if (all->count > 1) {
        runner_remove_observer(all->runner, hub->conn);
    }
    hub->conn = NULL;
    g_clear_pointer(&hub->sender, trail_sender_free);
    hub_requests_set_has_standby(all->requests, false);
    if (count_connected(all) == 0) {
        hub_requests_forget_marks(all->requests);
    }
    if (count_connected(all) == 0 || all->active != NULL) {
        hub_requests_lose_hub(all->requests, HUB_STANDBY);
    }
}

HubConnections *hub_connections_new(Loop *loop, const Config *config, const CaptureContext *capture, Runner *runner,
                                    HubRequests *requests, atomic_bool *is_removed)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, on_drained, on_closed, NULL};
    const Identity identity = identity_of(ROLE_CAPTURE, capture->name);
    HubConnections *all = g_new(HubConnections, 1);
    void *contexts[HUBS_MAX];

    *all = (HubConnections){loop,
                            capture,
                            runner,
                            requests,
                            task_pool_new(TASK_THREADS),
                            .count = config->hubs.count,
                            .is_removed = is_removed};
    for (size_t i = 0; i < HUBS_MAX; i++) {
        all->hubs[i].all = all;
        contexts[i] = &all->hubs[i];
    }
    all->links = hub_links_new_for_capture(loop, config, &identity, &handlers, on_choice, contexts);
    all->status_file_alarm = alarm_new(loop, on_status_file_due, all);
    alarm_set(all->status_file_alarm, STATUS_FILE_MS);
    return all;
}

void hub_connections_free(HubConnections *hubs)
{
    alarm_free(hubs->status_file_alarm);
    abandon_reload_check(hubs);
    for (size_t i = 0; i < hubs->count; i++) {
        g_clear_pointer(&hubs->hubs[i].sender, trail_sender_free);
    }
    hub_links_free(hubs->links);
    task_pool_free(hubs->tasks);
    g_free(hubs);
}
