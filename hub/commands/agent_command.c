#include "hub/commands/agent_command.h"

#include "config/errors.h"
#include "hub/commands/operator_request.h"
#include "hub/state/standing.h"
#include "net/agent_runner.h"
#include "net/node.h"
#include "net/replies.h"

typedef struct {
    OperatorRequest request;
    const Connection *agent;
    Identity identity; /* of that agent */
    uint64_t token;
    bool is_pause_or_resume;
    unsigned awaited; /* how many final replies are still to come */
} AgentCommand;

/* Whom a command is for: an agent, or the hub itself. */
typedef struct {
    Identity identity;
    const HubSource *source; /* for a capture or an ingest */
    const HubSpoke *spoke;   /* for a spoke */
    Connection *conn;        /* NULL for the hub, and for an agent that is offline */
} Addressee;

static bool refuse_unknown(const HubState *hub, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < hub->source_count; i++) {
        g_ptr_array_add(names, hub->sources[i]->config->name);
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_ptr_array_add(names, hub->spokes[i]->config->name);
    }
    g_autofree char *shown = config_safe_name(name);
    error_set(error, ERROR_CONFIG, "the hub's configuration has no source or spoke %s", shown);
    return config_suggest(error, name, names, "sources and spokes");
}

static bool is_about_discards(const Pb__AgentRequest *message)
{
    return !request_is_pause_or_resume(message) && message->subject != PB__AGENT_REQUEST__SUBJECT__EVENTS;
}

static bool has_ingests(const HubState *hub)
{
    bool found = false;

    for (size_t i = 0; i < hub->source_count; i++) {
        found = found || hub->sources[i]->ingest != NULL;
    }
    return found;
}

/* For a name without a role. A source's name means its ingest if it has one, or else its capture. */
static bool choose_role(const HubState *hub, const Pb__AgentRequest *message, Role *role, GError **error)
{
    const char *name = message->node->name;
    const HubSource *source = hub_state_source(hub, name);
    const bool is_spoke = hub_state_spoke(hub, name) != NULL;

    if (!is_about_discards(message) && strcmp(name, role_name(ROLE_HUB)) == 0) {
        *role = ROLE_HUB;
        return true;
    }
    /* A capture has no discards. */
    if (source == NULL || (source->ingest == NULL && is_about_discards(message))) {
        *role = ROLE_SPOKE;
        return is_spoke || source != NULL || (is_about_discards(message) && !has_ingests(hub)) ||
               refuse_unknown(hub, name, error);
    }
    *role = source->ingest != NULL ? ROLE_INGEST : ROLE_CAPTURE;
    if (is_spoke) {
        error_set(error, ERROR_CONFIG, "%s is both a source and a spoke", name);
        return error_hint(error, "say `%s %s` or `spoke %s`", role_name(*role), name, name);
    }
    return true;
}

static bool find_addressee(const HubState *hub, const Pb__AgentRequest *message, Addressee *addressee, GError **error)
{
    const Pb__Node *node = message->node;
    Role role = ROLE_SPOKE;

    if (node == NULL) {
        return error_set(error, ERROR_CONFIG, "the command names no agent");
    }
    if (!role_parse_agent(node->role, &role) && !choose_role(hub, message, &role, error)) {
        return false;
    }
    *addressee = (Addressee){.identity = identity_of(role, node->name)};
    if (!node_check_configured(hub->config, &addressee->identity, error)) {
        return false;
    }
    if (role == ROLE_SPOKE) {
        addressee->spoke = hub_state_spoke(hub, node->name);
        addressee->conn = addressee->spoke->conn;
    } else if (role != ROLE_HUB) {
        addressee->source = hub_state_source(hub, node->name);
        /* A capture is connected to the standby too, but takes no requests from it. */
        const bool obeys = role != ROLE_CAPTURE || hub_source_is_active(addressee->source);
        addressee->conn = obeys ? hub_source_connection(addressee->source, role) : NULL;
    }
    return true;
}

static void add_error(Pb__Reply *reply, const char *text)
{
    if (text[0] != '\0') {
        MESSAGE_APPEND(reply, errors, g_strdup(text));
    }
}

static void add_failure(Pb__Reply *reply, const GError *failure)
{
    add_error(reply, failure != NULL ? failure->message : "");
}

/* A pause is reported separately. And if the agent is offline, its pause may have ended since its last report. */
static void add_report(Pb__Reply *reply, const Pb__Report *report)
{
    if (report != NULL) {
        const bool is_current = report->state != PB__STATE__PAUSED || (!reply->is_paused && !reply->is_offline);
        add_error(reply, is_current ? report->error : "");
        add_error(reply, report->had_stopped);
    }
}

/* The hub's own reply: who is meant, whether it is offline or paused, and the errors that it last reported. */
static Pb__Reply *describe_addressee(const HubState *hub, const Addressee *addressee)
{
    const Identity *identity = &addressee->identity;
    const Pb__Node node = node_of(identity);
    Pb__Reply *reply = MESSAGE_NEW(reply);

    reply->node = message_copy(&node);
    reply->is_offline = identity->role != ROLE_HUB && addressee->conn == NULL;
    reply->is_paused = pauses_contain(hub->pauses, identity->role, identity->name);
    for (size_t i = 0; i < hub->source_count; i++) {
        const HubSource *source = hub->sources[i];
        if (addressee->spoke != NULL) {
            add_report(reply, hub_subscriber(source, addressee->spoke)->report);
        } else if (addressee->source == source && identity->role == ROLE_INGEST) {
            add_report(reply, source->ingest->report);
            add_failure(reply, version_mismatch_since(&source->ingest->mismatch, 0));
        } else if (addressee->source == source) {
            add_report(reply, source->capture.report);
            add_failure(reply, version_mismatch_since(&source->capture.mismatch, 0));
        } else if (identity->role == ROLE_HUB) {
            add_failure(reply, source->routing.failure);
        }
    }
    if (addressee->spoke != NULL) {
        add_failure(reply, version_mismatch_since(&addressee->spoke->mismatch, 0));
    }
    return reply;
}

/* NULL if the agent does not apply that source's changes. */
static const Pb__Report *report_for(const Addressee *addressee, const HubSource *source)
{
    if (addressee->spoke != NULL) {
        return hub_subscriber(source, addressee->spoke)->report;
    }
    return source == addressee->source ? source->ingest->report : NULL;
}

/* The sources that the command is about. The array borrows their names. */
static GPtrArray *choose_sources(const HubState *hub, const Addressee *addressee, const Pb__AgentRequest *message,
                                 GError **error)
{
    const bool skips = message->subject == PB__AGENT_REQUEST__SUBJECT__SKIP;
    g_autofree char *who = identity_words(&addressee->identity);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < hub->source_count; i++) {
        const Pb__Report *report = report_for(addressee, hub->sources[i]);
        char *name = hub->sources[i]->config->name;
        if (report == NULL || (message->source[0] != '\0' && strcmp(message->source, name) != 0) ||
            (skips && report->state != PB__STATE__STOPPED)) {
            continue;
        }
        if (message->subject == PB__AGENT_REQUEST__SUBJECT__RETRY && report->state >= PB__STATE__PAUSED) {
            error_set(error, ERROR_PROBLEM, "%s is not applying changes, so it can retry none", who);
            error_hint(error, "`trailhub status` gives the cause and how to fix it");
            return NULL;
        }
        g_ptr_array_add(names, name);
    }
    if (names->len == 0) {
        error_set(error, ERROR_PROBLEM, "%s has not stopped, so there is no transaction to skip", who);
    } else if (skips && names->len > 1) {
        error_set(error, ERROR_CONFIG, "%s has stopped on several sources", who);
        error_hint(error, "choose one with --source");
    }
    return *error == NULL ? g_steal_pointer(&names) : NULL;
}

static void forward(AgentCommand *command, const Addressee *addressee, const Pb__AgentRequest *message, char *source)
{
    Pb__AgentRequest own = *message;

    own.token = command->token;
    own.source = source;
    own.pause_version = pauses_get(command->request.hub->pauses, &addressee->identity).version;
    CONNECTION_SEND(addressee->conn, AGENT_REQUEST, agent_request, &own);
    command->agent = addressee->conn;
    command->identity = addressee->identity;
    command->awaited++;
    request_note(&command->request, role_name(addressee->identity.role), addressee->identity.name,
                 message->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE ? "is told to pause, but has not stopped yet"
                                                                       : "has not answered yet",
                 "");
}

static bool ask_about_discards(AgentCommand *command, const Addressee *addressee, const Pb__AgentRequest *message,
                               GError **error)
{
    const HubState *hub = command->request.hub;
    const Identity *agent = &addressee->identity;
    const bool has_source = message->source[0] != '\0';

    if (agent->role == ROLE_CAPTURE) {
        return error_set(error, ERROR_CONFIG, "a capture applies no changes, so it has none to skip or to discard");
    }
    if (has_source && config_source(hub->config, message->source, error) == NULL) {
        return false;
    }
    if (has_source && agent->role == ROLE_INGEST && strcmp(message->source, agent->name) != 0) {
        error_set(error, ERROR_CONFIG, "ingest %s does not apply source %s", agent->name, message->source);
        return error_hint(error, "leave out --source");
    }
    if (message->subject != PB__AGENT_REQUEST__SUBJECT__DISCARDS &&
        !pauses_check(hub->pauses, agent->role, agent->name, error)) {
        return false;
    }
    if (addressee->conn == NULL) {
        return error_set(error, ERROR_PROBLEM, "%s %s is offline", role_name(agent->role), agent->name);
    }
    g_autoptr(GPtrArray) sources = choose_sources(hub, addressee, message, error);
    for (guint i = 0; sources != NULL && i < sources->len; i++) {
        forward(command, addressee, message, sources->pdata[i]);
    }
    return sources != NULL;
}

static void ask_for_events(AgentCommand *command, const Addressee *addressee, const Pb__AgentRequest *message)
{
    g_autoptr(Pb__Reply) reply = describe_addressee(command->request.hub, addressee);
    g_autofree char *who = identity_words(&addressee->identity);

    reply_add_events(reply, role_name(ROLE_HUB), addressee->identity.role != ROLE_HUB ? who : NULL);
    CONNECTION_SEND(command->request.conn, REPLY, reply, reply);
    if (addressee->conn != NULL) {
        forward(command, addressee, message, "");
    }
}

/* An agent that is offline learns of it when it reconnects. */
static bool pause_or_resume(AgentCommand *command, const Addressee *addressee, const Pb__AgentRequest *message,
                            GError **error)
{
    const HubState *hub = command->request.hub;
    const Identity *agent = &addressee->identity;
    const bool pauses = message->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE;
    g_autoptr(Pb__Reply) before = describe_addressee(hub, addressee);
    g_autofree char *who = identity_words(agent);

    if (agent->role == ROLE_HUB) {
        error_set(error, ERROR_CONFIG, "the hub cannot be paused");
        return error_hint(error,
                          "name a spoke or a source; for one that is called hub, say `spoke hub` or `capture hub`");
    }
    if (!pauses_set(hub->pauses, agent, pauses, error)) {
        return false;
    }
    request_share(&command->request, pauses ? "pause" : "end of the pause");
    if (pauses != before->is_paused) {
        log_info("hub", "has %s %s for the operator", pauses ? "paused" : "resumed", who);
        alarm_wake(hub->review);
    }
    CONNECTION_SEND(command->request.conn, REPLY, reply, before);
    for (size_t i = 0; addressee->conn != NULL && i < hub->source_count; i++) {
        if (addressee->spoke != NULL || addressee->source == hub->sources[i]) {
            forward(command, addressee, message, hub->sources[i]->config->name);
        }
    }
    return true;
}

void agent_command_start(HubState *hub, Connection *conn, const Pb__AgentRequest *message)
{
    AgentCommand *command = request_new(sizeof(AgentCommand), REQUEST_FOR_AGENT, NULL, hub, conn);
    Addressee addressee = {0};
    g_autoptr(GError) failure = NULL;
    bool ok = find_addressee(hub, message, &addressee, &failure);

    command->token = token_new();
    command->is_pause_or_resume = request_is_pause_or_resume(message);
    if (ok && message->subject == PB__AGENT_REQUEST__SUBJECT__EVENTS) {
        ask_for_events(command, &addressee, message);
    } else if (ok) {
        ok = (command->is_pause_or_resume ? pause_or_resume : ask_about_discards)(command, &addressee, message,
                                                                                  &failure);
    }
    if (!ok || command->awaited == 0) {
        request_finish(&command->request, failure);
    }
}

void agent_commands_take_reply(const HubState *hub, const Connection *agent, Pb__Reply *reply)
{
    g_autoptr(GList) commands = requests_of_kind(hub, REQUEST_FOR_AGENT);

    for (const GList *each = commands; each != NULL; each = each->next) {
        AgentCommand *command = each->data;
        g_autoptr(GError) failure = NULL;

        if (command->agent != agent || command->token != reply->token) {
            continue;
        }
        Pb__Node node = node_of(&command->identity);
        Pb__Reply stamped = *reply;
        stamped.node = &node;
        CONNECTION_SEND(command->request.conn, REPLY, reply, &stamped);
        if (reply->verdict != NULL && (!verdict_check(reply->verdict, &failure) || --command->awaited == 0)) {
            request_finish(&command->request, failure);
        }
    }
}

void agent_commands_lose_agent(const HubState *hub, const Connection *agent)
{
    g_autoptr(GList) commands = requests_of_kind(hub, REQUEST_FOR_AGENT);

    for (const GList *each = commands; each != NULL; each = each->next) {
        AgentCommand *command = each->data;
        g_autoptr(GError) failure = NULL;

        if (command->agent != agent) {
            continue;
        }
        error_set(&failure, ERROR_PROBLEM, "the agent disconnected before it answered");
        if (command->is_pause_or_resume) {
            error_hint(&failure, PAUSE_RECORDED_HINT);
        }
        request_finish(&command->request, failure);
    }
}
