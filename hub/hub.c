#include "hub/hub.h"

#include "base/log.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/reload.h"
#include "hub/commands/resync.h"
#include "hub/commands/seed.h"
#include "hub/commands/verify.h"
#include "hub/commands/wait.h"
#include "hub/http/http_server.h"
#include "hub/net/agent_connection.h"
#include "hub/net/listener.h"
#include "hub/net/peers.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/standing.h"

#define HINT_ADDRESS "set %s in %s to an address of this host that is free"

struct Hub {
    HubHost host;
    HubState *state;
    Peers *peers;
    Listener *listener;
    HttpServer *http;
};

static void take_gap(HubSource *source)
{
    /* The cut of a requested snapshot may have been in the gap. */
    snapshots_withdraw(source, snapshots_state(source)->id);
    /* An idle spoke's position stays before the gap, where a standby could not serve it. A mark moves every spoke. */
    if (source->capture.conn != NULL && !hub_source_is_active(source)) {
        Pb__Token mark = PB__TOKEN__INIT;
        mark.token = token_new();
        CONNECTION_SEND(source->capture.conn, MARK, mark, &mark);
    }
}

static void take_route_event(HubSource *source, RouteEvent *event)
{
    const bool is_whole_cut = event->kind == ROUTE_EVENT_CUT && event->cut->edit == NULL;
    const bool kept_others = source->rules.keeps_others;

    /* A partial cut has the spec of the cut before. */
    if (is_whole_cut) {
        source_rules_take_cut(&source->rules, source->routing.cut, event->cut);
    }
    routing_state_take_event(&source->routing, source->config->name, event);
    if (event->kind == ROUTE_EVENT_CUT) {
        snapshots_take_cut(source);
        hub_seeds_take_cut(source);
        alarm_wake(source->hub->resubscribe);
    } else if (event->kind == ROUTE_EVENT_MARK) {
        hub_waits_take_mark(source, event->token, event->sequence);
    } else if (event->kind == ROUTE_EVENT_GAP) {
        take_gap(source);
    }
    if (is_whole_cut && (kept_others || source->rules.keeps_others)) {
        agent_connection_welcome_capture(source);
    }
}

static void review_source(HubSource *source)
{
    RouteThread *thread = source->routing.thread;

    for (RouteEvent *event = NULL; thread != NULL && (event = route_thread_next_event(thread)) != NULL;) {
        take_route_event(source, event);
        route_event_free(event);
    }
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        const HubSpoke *spoke = source->hub->spokes[i];
        Trail *trail = routing_state_trail(&source->routing, spoke->config->name);
        /* Otherwise the other hub says how the spoke is doing. */
        if (trail != NULL && (spoke->conn != NULL || source->hub->other.report == NULL)) {
            trail_set_consumer(trail, subscriber_consumer(hub_subscriber(source, spoke)));
        }
    }
    snapshots_review(source);
    resync_review(source);
}

/* The one place where the hub acts on what has changed. Everything else records the change and wakes this. `verify`
 * comes before snapshots_schedule(), so that its snapshot goes before a load. */
static void review(void *context)
{
    HubState *state = context;
    int64_t delay_ms = INT64_MAX;

    for (size_t i = 0; i < state->source_count; i++) {
        review_source(state->sources[i]);
    }
    reload_review(state);
    hub_verifies_review(state);
    hub_seeds_review(state);
    for (size_t i = 0; i < state->source_count; i++) {
        const int64_t next_ms = snapshots_schedule(state->sources[i]);
        delay_ms = next_ms != WAIT_FOREVER ? MIN(delay_ms, next_ms) : delay_ms;
    }
    hub_waits_review(state);
    alarm_wake(state->check_duty);
    const int64_t standing_ms = standing_review(state);
    delay_ms = standing_ms != WAIT_FOREVER ? MIN(delay_ms, standing_ms) : delay_ms;
    if (delay_ms != INT64_MAX) {
        alarm_set(state->review, delay_ms);
    }
}

static void take_other_hubs_records(void *context)
{
    const Hub *hub = context;

    peers_reconfigure(hub->peers);
    alarm_wake(hub->state->check_certificates);
    alarm_wake(hub->state->review);
}

static bool open_ports(Hub *hub, const Config *config, GError **error)
{
    hub->peers = peers_new(hub->state);
    if (config_has_standby(config)) {
        hub->state->pair =
            pair_new(hub->state, &(PairHost){reload_check_file, reload_follow, take_other_hubs_records, hub});
    }
    hub->listener = listener_open(hub->state->loop, &config->listen, peers_accept, hub->peers, error);
    if (hub->listener == NULL) {
        return error_hint(error, HINT_ADDRESS, "hub.listen", config->path);
    }
    hub->http = config->http.host != NULL ? http_server_open(hub->state, error) : NULL;
    return config->http.host == NULL || hub->http != NULL || error_hint(error, HINT_ADDRESS, "hub.http", config->path);
}

static void open_snapshots(const HubState *state)
{
    for (size_t i = 0; i < state->source_count; i++) {
        if (state->sources[i]->snapshots == NULL) {
            snapshots_open(state->sources[i]);
        }
    }
}

static void adopt_config(void *context, const Config *config)
{
    const Hub *hub = context;
    g_autoptr(GPtrArray) removed = hub_state_reconfigure(hub->state, config);

    open_snapshots(hub->state);
    peers_reconfigure(hub->peers);
    for (guint i = 0; i < removed->len; i++) {
        hub_waits_forget_source(removed->pdata[i]);
        hub_verifies_forget_source(removed->pdata[i]);
        snapshots_close(removed->pdata[i]);
        hub_source_discard(removed->pdata[i]);
    }
    pair_note_change(hub->state->pair);
    hub->host.adopted(hub->host.context, config);
    alarm_wake(hub->state->review);
}

void hub_reload(Hub *hub)
{
    reload_start(hub->state, NULL, false);
}

Hub *hub_start(Loop *loop, const Config *config, const HubHost *host, GError **error)
{
    HubState *state = hub_state_open(loop, config, review, error);

    if (state == NULL) {
        return NULL;
    }
    open_snapshots(state);
    Hub *hub = g_new(Hub, 1);
    *hub = (Hub){*host, .state = state};
    state->reloader = (ReloadHost){host->read, host->context, host->check_source, adopt_config, hub};
    if (!open_ports(hub, config, error)) {
        hub_free(hub);
        return NULL;
    }
    log_info("hub", "listens on %s:%u", config->listen.host, config->listen.port);
    return hub;
}

void hub_free(Hub *hub)
{
    g_clear_pointer(&hub->http, http_server_free);
    g_clear_pointer(&hub->listener, listener_free);
    peers_free(hub->peers);
    requests_abandon(hub->state, NULL);
    g_clear_pointer(&hub->state->pair, pair_free);
    for (size_t i = 0; i < hub->state->source_count; i++) {
        snapshots_close(hub->state->sources[i]);
    }
    hub_state_close(hub->state);
    g_free(hub);
}

size_t hub_spoke_files(const Config *config)
{
    /* One connection. For each source: a writer and a reader of the trail, a spool and an answer, and kept rows. */
    return config->spokes->len * (1 + (size_t)config->sources->len * 7);
}

Pb__LoadProgress hub_load_progress(const Hub *hub)
{
    return snapshots_progress(hub->state, NULL);
}
