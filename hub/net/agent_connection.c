#include "hub/net/agent_connection.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/agent_command.h"
#include "hub/commands/reload.h"
#include "hub/commands/verify.h"
#include "plan/error_policies.h"
#include "plan/row_digest.h"

struct AgentConnection {
    HubState *hub;
    Connection *conn;
    HubSource *source; /* for a capture */
    HubSpoke *spoke;   /* for a spoke, with its sender */
    TrailSender *sender;
};

static void forget_capture(HubSource *source)
{
    if (source_is_streaming(source)) {
        source->last_streamed_ms = clock_ms();
    }
    source->conn = NULL;
    source->proposing.token = 0;
    g_clear_pointer(&source->report, message_free);
    if (source->thread != NULL) {
        route_thread_set_link(source->thread, NULL);
    }
}

static void forget_spoke(const HubState *hub, HubSpoke *spoke)
{
    spoke->conn = NULL;
    spoke->sender = NULL;
    for (size_t i = 0; i < hub->source_count; i++) {
        hub->sources[i].feeds[spoke->index].report_is_current = false;
        hub->sources[i].feeds[spoke->index].excused_version = 0;
    }
}

static bool find_trail(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const AgentConnection *agent = context;
    HubSource *source = hub_state_source(agent->hub, wanted->source);

    if (source == NULL) {
        return error_set(error, ERROR_RETRY, "the hub has no source %s", wanted->source);
    }
    if (wanted->snapshot == 0) {
        const Position after = position_from_message(wanted->after);
        return source_find_trail(source, agent->spoke, &after, trail, error);
    }
    *trail = spools_take(source->feeds[agent->spoke->index].offers, wanted->snapshot);
    /* A spoke can see a cut a moment before the loop hears of it. */
    const uint64_t coming = source->loading.is_requested ? source->loading.snapshot : 0;
    return *trail != NULL ||
           (coming != 0 && (wanted->snapshot == coming || wanted->snapshot == digests_name(coming))) ||
           error_set(error, ERROR_RETRY, "the snapshot is gone");
}

static void welcome_capture(AgentConnection *agent)
{
    Pb__Welcome welcome = PB__WELCOME__INIT;

    agent->source->conn = agent->conn;
    welcome.spec = agent->source->spec;
    welcome.is_paused = pauses_contain(agent->hub->holds, ROLE_CAPTURE, agent->source->config->name);
    welcome.heartbeat_ms = agent->hub->config->heartbeat_ms;
    CONNECTION_SEND(agent->conn, WELCOME, welcome, &welcome);
}

static void welcome_spoke(AgentConnection *agent)
{
    static const Pb__LoadPolicy policies[] = {[LOAD_REFUSE] = PB__LOAD_POLICY__REFUSE,
                                              [LOAD_REPLACE] = PB__LOAD_POLICY__REPLACE,
                                              [LOAD_NONE] = PB__LOAD_POLICY__NONE};
    const HubState *hub = agent->hub;
    g_autofree char **sources = g_new(char *, hub->source_count);
    g_autoptr(Pb__Policies) on_error = policies_from_config(hub->config, agent->spoke->config);
    Pb__Welcome welcome = PB__WELCOME__INIT;

    agent->spoke->conn = agent->conn;
    if (agent->sender == NULL) {
        agent->spoke->sender = agent->sender =
            trail_sender_new(hub->loop, hub->tasks, agent->conn, "hub", find_trail, agent);
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        sources[i] = hub->sources[i].config->name;
    }
    welcome.n_sources = hub->source_count;
    welcome.sources = sources;
    welcome.hub = hub->identity;
    welcome.is_paused = pauses_contain(hub->holds, ROLE_SPOKE, agent->spoke->config->name);
    welcome.policies = on_error;
    welcome.halts_on_ddl = agent->spoke->config->halts_on_ddl;
    welcome.workers = agent->spoke->config->workers;
    welcome.load = policies[agent->spoke->config->load];
    CONNECTION_SEND(agent->conn, WELCOME, welcome, &welcome);
}

static bool refuse_unlisted(const Identity *identity, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the hub's file has no %s %s", role_name(identity->role), identity->name);
    return error_hint(error, identity->role == ROLE_SPOKE ? "add it there, and run: trailhub reload"
                                                          : "add it there, and restart the hub");
}

static bool take_seat(AgentConnection *agent, const Identity *identity, GError **error)
{
    HubSource *source = identity->role == ROLE_CAPTURE ? hub_state_source(agent->hub, identity->name) : NULL;
    HubSpoke *spoke = identity->role == ROLE_SPOKE ? hub_state_spoke(agent->hub, identity->name) : NULL;

    if (source == NULL && spoke == NULL) {
        return refuse_unlisted(identity, error);
    }
    /* If the newer link won, two agents would take turns for ever. If the older one's agent has vanished, the probe
     * ends that link, and the next try gets in. */
    Connection *older = source != NULL ? source->conn : spoke->conn;
    if (older != NULL) {
        connection_probe(older);
        error_set(error, ERROR_PROBLEM, "%s %s is already connected", role_name(identity->role), identity->name);
        return error_hint(error, "run one agent for each name; if the other has just gone, this one gets in shortly");
    }
    agent->source = source;
    agent->spoke = spoke;
    return true;
}

static void take_capture_report(HubSource *source, Pb__Report **report)
{
    const uint64_t epoch = position_from_message((*report)->position).epoch;

    if (source->report == NULL || source->report->attempt != (*report)->attempt) {
        source->turn++;
    }
    if (source_is_streaming(source)) {
        source->last_streamed_ms = clock_ms();
    }
    message_free(source->report);
    source->report = g_steal_pointer(report);
    source->reported_us = g_get_real_time();
    if (epoch != 0 && epoch != source->epoch) {
        if (source->epoch != 0) {
            log_info("hub", "drops the trails of %s, whose capture has started afresh", source->config->name);
        }
        source_begin_epoch(source, epoch);
    }
    if (epoch != 0) {
        route_thread_set_link(source->thread, source->conn);
    }
    alarm_wake(source->hub->review);
}

static void take_spoke_report(const AgentConnection *agent, Pb__Report **report)
{
    HubState *hub = agent->hub;
    const HubSource *source = hub_state_source(hub, (*report)->source);

    if (source == NULL) {
        return;
    }
    Subscriber *feed = &source->feeds[agent->spoke->index];
    const Consumer before = feed_consumer(feed);
    message_free(feed->report);
    feed->report = g_steal_pointer(report);
    feed->report_is_current = true;
    feed->reported_us = g_get_real_time();
    if (feed->report->n_needs_load > 0 && feed->awaiting_since_ms == 0) {
        feed->awaiting_since_ms = clock_ms();
    } else if (feed->report->n_needs_load == 0 && feed->report->has_target_state) {
        feed->awaiting_since_ms = 0;
    }
    /* A review looks at every spoke, and nearly all reports are of just one more commit. */
    if (feed_consumer(feed) != before || hub->waiters.length > 0 || feed->report->n_needs_load > 0 ||
        feed->report->suspect != NULL || feed->offers->len > 0 || hub->audits.length > 0 ||
        source->loading.wanted_since_ms != 0) {
        alarm_wake(hub->review);
    }
}

static bool take_from_spoke(AgentConnection *agent, Pb__Frame *frame, GError **error)
{
    switch (frame->body_case) {
    case PB__FRAME__BODY_REPORT:
        take_spoke_report(agent, &frame->report);
        return true;
    case PB__FRAME__BODY_COMPARISON:
        hub_verifies_take_comparison(agent->hub, agent->spoke, frame->comparison);
        return true;
    default:
        return trail_sender_take(agent->sender, frame, error);
    }
}

static bool take_from_capture(AgentConnection *agent, Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_ASSESSMENT) {
        reload_take_assessment(agent->source, frame->assessment);
        return true;
    }
    if (frame->body_case != PB__FRAME__BODY_REPORT) {
        return connection_unexpected(frame, error);
    }
    if (strcmp(frame->report->source, agent->source->config->name) != 0) {
        return error_set(error, ERROR_PROBLEM, "a capture may speak only for its own source, not for %.64s",
                         frame->report->source);
    }
    take_capture_report(agent->source, &frame->report);
    return true;
}

static void welcome(AgentConnection *agent)
{
    if (agent->source != NULL) {
        welcome_capture(agent);
    } else if (agent->spoke != NULL) {
        welcome_spoke(agent);
    }
}

AgentConnection *agent_connection_admit(HubState *hub, Connection *conn, GError **error)
{
    g_autofree AgentConnection *agent = g_new(AgentConnection, 1);

    *agent = (AgentConnection){.hub = hub, .conn = conn};
    if (!take_seat(agent, connection_peer(conn), error)) {
        return NULL;
    }
    welcome(agent);
    hub_state_note_mismatch(hub, connection_peer(conn), NULL);
    alarm_wake(hub->review);
    return g_steal_pointer(&agent);
}

void agent_connection_free(AgentConnection *agent)
{
    if (agent->source != NULL) {
        forget_capture(agent->source);
    }
    if (agent->spoke != NULL) {
        forget_spoke(agent->hub, agent->spoke);
    }
    agent_commands_lose_agent(agent->hub, agent->conn);
    alarm_wake(agent->hub->review);
    g_clear_pointer(&agent->sender, trail_sender_free);
    g_free(agent);
}

bool agent_connection_take(AgentConnection *agent, Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REPLY) {
        agent_commands_take_reply(agent->hub, agent->conn, frame->reply);
        return true;
    }
    return (agent->source != NULL ? take_from_capture : take_from_spoke)(agent, frame, error);
}

void agent_connection_pump(const AgentConnection *agent)
{
    if (agent->sender != NULL) {
        trail_sender_pump(agent->sender);
    }
}

bool agent_connection_reconfigure(AgentConnection *agent, GError **error)
{
    const Identity *identity = connection_peer(agent->conn);

    if (agent->spoke != NULL && (agent->spoke = hub_state_spoke(agent->hub, identity->name)) == NULL) {
        return refuse_unlisted(identity, error);
    }
    welcome(agent);
    return true;
}
