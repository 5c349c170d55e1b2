#include "hub/commands/agent_command.h"

#include "config/errors.h"
#include "hub/commands/operator_request.h"
#include "net/agent_runner.h"
#include "net/node.h"
#include "net/replies.h"

typedef struct {
    OperatorRequest request;
    const Connection *agent;
    uint64_t token;
    bool is_pause_or_resume;
    unsigned awaited; /* how many final replies are still to come */
} AgentCommand;

/* Whom a command is for: a capture, a spoke, or the hub itself. */
typedef struct {
    Identity identity;
    const HubSource *source; /* for a capture */
    const HubSpoke *spoke;   /* for a spoke */
    Connection *conn;        /* NULL for the hub, and for an agent that is offline */
} Addressee;

static bool refuse_unknown(const HubState *hub, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < hub->source_count; i++) {
        g_ptr_array_add(names, hub->sources[i].config->name);
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_ptr_array_add(names, hub->spokes[i]->config->name);
    }
    g_autofree char *shown = config_safe_name(name);
    error_set(error, ERROR_CONFIG, "the hub's configuration has no source or spoke %s", shown);
    return config_suggest(error, name, names, "sources and spokes");
}

/* A name without a role is the hub, or the only agent of that name. */
static bool find_addressee(const HubState *hub, const Pb__Node *node, Addressee *addressee, GError **error)
{
    if (node == NULL) {
        return error_set(error, ERROR_CONFIG, "the command names no agent");
    }
    const HubSource *source = hub_state_source(hub, node->name);
    const HubSpoke *spoke = hub_state_spoke(hub, node->name);
    const bool has_role = node->role[0] != '\0';

    if (!has_role && strcmp(node->name, role_name(ROLE_HUB)) == 0) {
        *addressee = (Addressee){.identity = identity_of(ROLE_HUB, node->name)};
        return true;
    }
    if (!has_role && source != NULL && spoke != NULL) {
        error_set(error, ERROR_CONFIG, "%s is both a source and a spoke", node->name);
        return error_hint(error, "say `capture %s` or `spoke %s`", node->name, node->name);
    }
    if (!has_role && source == NULL && spoke == NULL) {
        return refuse_unknown(hub, node->name, error);
    }
    if (has_role ? strcmp(node->role, role_name(ROLE_CAPTURE)) == 0 : source != NULL) {
        *addressee = (Addressee){identity_of(ROLE_CAPTURE, node->name), source, NULL,
                                 source != NULL ? source->capture.conn : NULL};
        return config_source(hub->config, node->name, error) != NULL;
    }
    *addressee = (Addressee){identity_of(ROLE_SPOKE, node->name), NULL, spoke, spoke != NULL ? spoke->conn : NULL};
    return config_spoke(hub->config, node->name, error) != NULL;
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
        const HubSource *source = &hub->sources[i];
        if (addressee->spoke != NULL) {
            add_report(reply, addressee->spoke->subscribers[i].report);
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

/* The sources that the command is about. The array borrows their names. */
static GPtrArray *choose_sources(const HubState *hub, const HubSpoke *spoke, const Pb__AgentRequest *message,
                                 GError **error)
{
    const bool skips = message->subject == PB__AGENT_REQUEST__SUBJECT__SKIP;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (message->source[0] != '\0' && config_source(hub->config, message->source, error) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        const Subscriber *subscriber = &spoke->subscribers[i];
        char *name = hub->sources[i].config->name;
        if ((message->source[0] != '\0' && strcmp(message->source, name) != 0) ||
            (skips && subscriber->report->state != PB__STATE__STOPPED)) {
            continue;
        }
        if (message->subject == PB__AGENT_REQUEST__SUBJECT__RETRY && subscriber->report->state >= PB__STATE__PAUSED) {
            error_set(error, ERROR_PROBLEM, "spoke %s is not applying changes, so it can retry none",
                      spoke->config->name);
            error_hint(error, "`trailhub status` gives the cause and how to fix it");
            return NULL;
        }
        g_ptr_array_add(names, name);
    }
    if (names->len == 0) {
        error_set(error, ERROR_PROBLEM, "spoke %s has not stopped, so there is no transaction to skip",
                  spoke->config->name);
    } else if (skips && names->len > 1) {
        error_set(error, ERROR_CONFIG, "spoke %s has stopped on several sources", spoke->config->name);
        error_hint(error, "choose one with --source");
    }
    return *error == NULL ? g_steal_pointer(&names) : NULL;
}

static void forward(AgentCommand *command, const Addressee *addressee, const Pb__AgentRequest *message, char *source)
{
    Pb__AgentRequest own = *message;

    own.token = command->token;
    own.source = source;
    CONNECTION_SEND(addressee->conn, AGENT_REQUEST, agent_request, &own);
    command->agent = addressee->conn;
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
    const char *name = addressee->identity.name;

    if (addressee->spoke == NULL) {
        return error_set(error, ERROR_CONFIG, "%s is not a spoke", name);
    }
    if (message->subject != PB__AGENT_REQUEST__SUBJECT__DISCARDS &&
        !pauses_check(hub->pauses, ROLE_SPOKE, name, error)) {
        return false;
    }
    if (addressee->conn == NULL) {
        return error_set(error, ERROR_PROBLEM, "spoke %s is offline", name);
    }
    g_autoptr(GPtrArray) sources = choose_sources(hub, addressee->spoke, message, error);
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
    if (pauses != before->is_paused) {
        if (!pauses_set(hub->pauses, agent->role, agent->name, pauses, error)) {
            return false;
        }
        log_info("hub", "has %s %s for the operator", pauses ? "paused" : "resumed", who);
        alarm_wake(hub->review);
    }
    CONNECTION_SEND(command->request.conn, REPLY, reply, before);
    for (size_t i = 0; addressee->conn != NULL && i < hub->source_count; i++) {
        if (addressee->spoke != NULL || addressee->source == &hub->sources[i]) {
            forward(command, addressee, message, hub->sources[i].config->name);
        }
    }
    return true;
}

void agent_command_start(HubState *hub, Connection *conn, const Pb__AgentRequest *message)
{
    AgentCommand *command = request_new(sizeof(AgentCommand), REQUEST_FOR_AGENT, NULL, hub, conn);
    Addressee addressee = {0};
    g_autoptr(GError) failure = NULL;
    bool ok = find_addressee(hub, message->node, &addressee, &failure);

    command->token = token_new();
    command->is_pause_or_resume =
        message->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE || message->subject == PB__AGENT_REQUEST__SUBJECT__RESUME;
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
        CONNECTION_SEND(command->request.conn, REPLY, reply, reply);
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
