#include "hub/net/agent_connection.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/agent_command.h"
#include "hub/commands/reload.h"
#include "hub/commands/row_search.h"
#include "hub/commands/verify.h"
#include "hub/net/spoke_position.h"
#include "hub/pair/pair.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/standing.h"
#include "net/agent_runner.h"
#include "plan/feed_config.h"
#include "plan/spoke_config.h"

struct AgentConnection {
    HubState *hub;
    Connection *conn;
    Role role;
    HubSource *source; /* for a capture or an ingest */
    HubSpoke *spoke;   /* for a spoke, with its sender */
    TrailSender *sender;
    int64_t joined_ms; /* 0 while a spoke or an ingest has not chosen this hub, and is only told its standing */
};

static bool find_trail(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const AgentConnection *agent = context;
    const HubSource *source = hub_state_source(agent->hub, wanted->source);

    if (source == NULL) {
        return error_set(error, ERROR_RETRY, "the hub has no source %s", wanted->source);
    }
    return wanted->snapshot != 0
               ? snapshots_take_spool(source, agent->spoke, wanted->snapshot, trail, error)
               : spoke_position_find_trail(source, agent->spoke, wanted, agent->joined_ms, trail, error);
}

static void send_with_pause(const HubState *hub, Connection *conn, Pb__Welcome *welcome)
{
    const Pause pause = pauses_get(hub->pauses, connection_peer(conn));

    welcome->is_paused = pause.is_paused;
    welcome->pause_version = pause.version;
    CONNECTION_SEND(conn, WELCOME, welcome, welcome);
}

void agent_connection_welcome_capture(const HubSource *source)
{
    Pb__Welcome welcome = PB__WELCOME__INIT;

    if (!source->capture.choice.is_chosen) {
        return;
    }
    welcome.spec = source->rules.keeps_others ? source->routing.cut->plan->spec : source->rules.spec;
    welcome.heartbeat_ms = source->hub->config->heartbeat_ms;
    send_with_pause(source->hub, source->capture.conn, &welcome);
}

static void welcome_spoke(AgentConnection *agent)
{
    const HubState *hub = agent->hub;
    Pb__Welcome *welcome = spoke_welcome_from_config(hub->config, agent->spoke->config);

    welcome->hub = hub->identity;
    send_with_pause(hub, agent->conn, welcome);
    message_free(welcome);
}

static void welcome_ingest(AgentConnection *agent)
{
    const HubState *hub = agent->hub;
    const char *name = agent->source->config->name;
    Pb__Welcome *welcome = feed_welcome_from_config(hub->config, config_source(hub->config, name, NULL));

    send_with_pause(hub, agent->conn, welcome);
    message_free(welcome);
}

static void send_welcome(AgentConnection *agent)
{
    if (agent->spoke != NULL) {
        welcome_spoke(agent);
    } else if (agent->role == ROLE_INGEST) {
        welcome_ingest(agent);
    } else {
        agent_connection_welcome_capture(agent->source);
    }
}

static bool refuse_unlisted(const HubState *hub, const Identity *identity, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the hub's configuration has no %s %s", role_name(identity->role), identity->name);
    if (identity->role == ROLE_SPOKE || hub_state_source(hub, identity->name) == NULL) {
        return error_hint(error, "add it there, and run: trailhub reload");
    }
    return error_hint(error,
                      identity->role == ROLE_INGEST
                          ? "add the source's feed there, and restart the hub"
                          : "a source with a feed needs a capture only for spokes; add one, and restart the hub");
}

static void take_capture_report(HubSource *source, Pb__Report **report)
{
    const uint64_t epoch = position_from_message((*report)->position).epoch;

    if (epoch != hub_capture_position(&source->capture).epoch) {
        alarm_wake(source->hub->resubscribe);
    }
    hub_capture_take_report(&source->capture, g_steal_pointer(report));
    if (epoch != 0 && epoch != source->routing.epoch) {
        if (source->routing.epoch != 0) {
            log_info("hub", "drops the trails of %s, whose capture has begun a new epoch", source->config->name);
        }
        snapshots_close(source);
        snapshots_open(source);
        hub_source_begin_epoch(source, epoch);
    }
    if (epoch != 0) {
        route_thread_set_capture(source->routing.thread, source->capture.conn);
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
    Subscriber *subscriber = hub_subscriber(source, agent->spoke);
    const Consumer before = subscriber_consumer(subscriber);
    subscriber_take_report(subscriber, g_steal_pointer(report));
    /* A review looks at every spoke, and most reports only say that one more commit was applied. */
    if (subscriber_consumer(subscriber) != before || subscriber->report->failed_table != NULL ||
        hub->requests.length > 0 || snapshots_watch_spoke(source, agent->spoke)) {
        alarm_wake(hub->review);
    }
}

/* The agent may come from the other hub, with a pause or a resume that this one has missed. */
static void learn_pause(const AgentConnection *agent, const Pb__Report *report)
{
    const HubState *hub = agent->hub;
    const Identity *identity = connection_peer(agent->conn);
    const Pause told = {report->is_told_to_pause, report->pause_version};
    g_autoptr(GError) failure = NULL;

    if (hub->pair == NULL || !pause_is_newer(told, pauses_get(hub->pauses, identity))) {
        return;
    }
    if (!pauses_merge(hub->pauses, identity, told, &failure)) {
        log_error("hub", "cannot store the pause that an agent reports", failure);
    }
    pair_note_change(hub->pair);
    alarm_wake(hub->review);
}

static bool take_report(const AgentConnection *agent, Pb__Report **report, GError **error)
{
    retry_take_delay((*report)->retry);
    learn_pause(agent, *report);
    if (agent->spoke != NULL) {
        take_spoke_report(agent, report);
        return true;
    }
    if (strcmp((*report)->source, agent->source->config->name) != 0) {
        return error_set(error, ERROR_PROBLEM, "%s may report only for its own source, not for %.64s",
                         agent->role == ROLE_CAPTURE ? "a capture" : "an ingest", (*report)->source);
    }
    if (agent->role == ROLE_CAPTURE) {
        take_capture_report(agent->source, report);
        return true;
    }
    hub_ingest_take_report(agent->source->ingest, g_steal_pointer(report));
    /* Only a command waits for an ingest. */
    if (agent->hub->requests.length > 0) {
        alarm_wake(agent->hub->review);
    }
    return true;
}

/* Sets either the source or the spoke. Returns false if the configuration lacks the agent. */
static bool find_agent(AgentConnection *agent, const Identity *identity)
{
    HubSource *source = hub_state_source(agent->hub, identity->name);

    agent->role = identity->role;
    agent->source = source != NULL && hub_source_has_agent(source, identity->role) ? source : NULL;
    agent->spoke = identity->role == ROLE_SPOKE ? hub_state_spoke(agent->hub, identity->name) : NULL;
    return agent->source != NULL || agent->spoke != NULL;
}

static Connection *present_connection(const AgentConnection *agent)
{
    return agent->spoke != NULL ? agent->spoke->conn : hub_source_connection(agent->source, agent->role);
}

static VersionMismatch *mismatch_of(const AgentConnection *agent)
{
    if (agent->spoke != NULL) {
        return &agent->spoke->mismatch;
    }
    return agent->role == ROLE_INGEST ? &agent->source->ingest->mismatch : &agent->source->capture.mismatch;
}

void agent_connection_note_mismatch(HubState *hub, const Identity *identity, const GError *cause)
{
    AgentConnection agent = {.hub = hub};

    if (find_agent(&agent, identity) && present_connection(&agent) == NULL) {
        version_mismatch_set(mismatch_of(&agent), cause);
        alarm_wake(hub->review);
    }
}

static bool join(AgentConnection *agent, GError **error)
{
    HubState *hub = agent->hub;
    Connection *conn = agent->conn;
    const Identity *identity = connection_peer(conn);

    /* If the newer connection won, two agents with one name would replace each other for ever. If the older agent has
     * vanished, the probe closes its connection, and the next try succeeds. */
    if (present_connection(agent) != NULL) {
        connection_probe(present_connection(agent));
        error_set(error, ERROR_PROBLEM, "%s %s is already connected", role_name(identity->role), identity->name);
        return error_hint(error,
                          "run one agent for each name; if the other has just stopped, this one will connect shortly");
    }
    agent->joined_ms = clock_ms();
    if (agent->role == ROLE_CAPTURE) {
        hub_capture_set_connection(&agent->source->capture, conn);
    } else if (agent->role == ROLE_INGEST) {
        hub_ingest_set_connection(agent->source->ingest, conn);
    } else {
        agent->sender = trail_sender_new(hub->loop, hub->tasks, conn, "hub", find_trail, agent);
        hub_spoke_set_connection(agent->spoke, conn, agent->sender);
    }
    send_welcome(agent);
    alarm_wake(hub->review);
    return true;
}

AgentConnection *agent_connection_admit(HubState *hub, Connection *conn, GError **error)
{
    const bool has_standby = connection_has_standby(conn);
    g_autofree AgentConnection *agent = g_new(AgentConnection, 1);

    *agent = (AgentConnection){.hub = hub, .conn = conn};
    if (!find_agent(agent, connection_peer(conn))) {
        refuse_unlisted(hub, connection_peer(conn), error);
        return NULL;
    }
    if ((has_standby && !standing_add_agent(hub, conn, error)) ||
        ((!has_standby || agent->role == ROLE_CAPTURE) && !join(agent, error))) {
        standing_remove_agent(hub, conn);
        return NULL;
    }
    return g_steal_pointer(&agent);
}

static void take_capture_choice(HubSource *source, const Pb__Choice *choice)
{
    const bool was_chosen = source->capture.choice.is_chosen;

    hub_capture_take_choice(&source->capture, choice);
    if (was_chosen != (choice->is_chosen != 0)) {
        log_info("hub", "is now the %s for source %s", was_chosen ? "standby" : "active hub", source->config->name);
        source_rules_end_proposal(&source->rules, false);
        agent_connection_welcome_capture(source);
        alarm_wake(source->hub->resubscribe);
    }
    alarm_wake(source->hub->review);
}

static void leave(AgentConnection *agent)
{
    if (agent->role == ROLE_INGEST) {
        hub_ingest_set_connection(agent->source->ingest, NULL);
    } else if (agent->role == ROLE_CAPTURE) {
        hub_capture_set_connection(&agent->source->capture, NULL);
        source_rules_end_proposal(&agent->source->rules, false);
        if (agent->source->routing.thread != NULL) {
            route_thread_set_capture(agent->source->routing.thread, NULL);
        }
    }
    if (agent->spoke != NULL) {
        hub_spoke_set_connection(agent->spoke, NULL, NULL);
    }
    agent_commands_lose_agent(agent->hub, agent->conn);
    row_searches_lose_agent(agent->hub, agent->conn);
    alarm_wake(agent->hub->review);
    g_clear_pointer(&agent->sender, trail_sender_free);
}

void agent_connection_free(AgentConnection *agent)
{
    standing_remove_agent(agent->hub, agent->conn);
    if (agent->joined_ms != 0) {
        leave(agent);
    }
    g_free(agent);
}

bool agent_connection_take(AgentConnection *agent, Pb__Frame *frame, GError **error)
{
    const bool is_spoke = agent->spoke != NULL;

    if (agent->joined_ms == 0) {
        return frame->body_case == PB__FRAME__BODY_CHOICE ? join(agent, error) : connection_unexpected(frame, error);
    }
    if (frame->body_case == PB__FRAME__BODY_CHOICE && agent->role == ROLE_CAPTURE) {
        take_capture_choice(agent->source, frame->choice);
    } else if (frame->body_case == PB__FRAME__BODY_REPLY) {
        agent_commands_take_reply(agent->hub, agent->conn, frame->reply);
    } else if (frame->body_case == PB__FRAME__BODY_REPORT) {
        return take_report(agent, &frame->report, error);
    } else if (frame->body_case == PB__FRAME__BODY_COMPARISON && is_spoke) {
        hub_verifies_take_comparison(agent->hub, agent->spoke, frame->comparison);
    } else if (frame->body_case == PB__FRAME__BODY_ROW_QUERY && is_spoke) {
        const HubSource *source = hub_state_source(agent->hub, frame->row_query->source);
        return source == NULL || snapshots_take_query(source, agent->spoke, frame->row_query, error);
    } else if (frame->body_case == PB__FRAME__BODY_ROW_HASHES && is_spoke) {
        row_searches_take_hashes(agent->hub, agent->conn, frame->row_hashes);
    } else if (frame->body_case == PB__FRAME__BODY_ASSESSMENT && agent->role == ROLE_CAPTURE) {
        reload_take_assessment(agent->source, frame->assessment);
    } else {
        return is_spoke ? trail_sender_take(agent->sender, frame, error) : connection_unexpected(frame, error);
    }
    return true;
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

    /* agent_connection_free() still needs a source that was removed. */
    if ((agent->source != NULL && hub_state_source(agent->hub, identity->name) == NULL) ||
        !find_agent(agent, identity)) {
        return refuse_unlisted(agent->hub, identity, error);
    }
    if (agent->joined_ms != 0) {
        send_welcome(agent);
    }
    return true;
}
