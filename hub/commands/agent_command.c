#include "hub/commands/agent_command.h"

#include "hub/commands/agent_lookup.h"
#include "hub/commands/operator_request.h"
#include "net/agent_runner.h"
#include "net/log_events.h"
#include "net/replies.h"

struct AgentCommand {
    OperatorRequest petition;
    const Connection *agent; /* NULL once it is answered */
    uint64_t token;
    Pb__AgentRequest__Subject subject;
    unsigned awaited; /* verdicts */
};

static void answer(AgentCommand *inquiry, const GError *failure)
{
    inquiry->agent = NULL;
    request_answer(&inquiry->petition, failure);
}

static bool check_feed(const HubSpoke *spoke, const Subscriber *feed, const Pb__AgentRequest *request, GError **error)
{
    if (request->subject == PB__AGENT_REQUEST__SUBJECT__RETRY && feed->report->state >= PB__STATE__PAUSED) {
        error_set(error, ERROR_PROBLEM, "spoke %s is not applying changes, and so can retry none", spoke->config->name);
        return error_hint(error, "`trailhub status` gives the cause and its mend");
    }
    return true;
}

/* An array that borrows the names of the sources to ask about. */
static GPtrArray *choose_sources(const HubState *hub, const HubSpoke *spoke, const Pb__AgentRequest *request,
                                 GError **error)
{
    const bool skips = request->subject == PB__AGENT_REQUEST__SUBJECT__SKIP;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (request->source[0] != '\0' && config_source(hub->config, request->source, error) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        const Subscriber *feed = &spoke->subscribers[i];
        char *name = hub->sources[i].config->name;
        if ((request->source[0] != '\0' && strcmp(request->source, name) != 0) ||
            (skips && feed->report->state != PB__STATE__STOPPED)) {
            continue;
        }
        if (!check_feed(spoke, feed, request, error)) {
            return NULL;
        }
        g_ptr_array_add(names, name);
    }
    if (names->len == 0) {
        error_set(error, ERROR_PROBLEM, "spoke %s has not stopped, so there is no transaction to pass over",
                  spoke->config->name);
    } else if (skips && names->len > 1) {
        error_set(error, ERROR_CONFIG, "spoke %s has stopped on several sources", spoke->config->name);
        error_hint(error, "choose one with --source");
    }
    return *error == NULL ? g_steal_pointer(&names) : NULL;
}

static void pass_on(AgentCommand *inquiry, const Addressee *subject, const Pb__AgentRequest *request, char *source)
{
    Pb__AgentRequest own = *request;

    own.token = inquiry->token;
    own.source = source;
    CONNECTION_SEND(subject->conn, AGENT_REQUEST, agent_request, &own);
    inquiry->agent = subject->conn;
    inquiry->awaited++;
    request_note(&inquiry->petition, role_name(subject->identity.role), subject->identity.name,
                 request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE ? "is told to pause, but has yet to stop"
                                                                       : "has yet to answer",
                 "");
}

static bool ask_about_discards(AgentCommand *inquiry, const Addressee *subject, const Pb__AgentRequest *request,
                               GError **error)
{
    const HubState *hub = inquiry->petition.hub;
    const char *name = subject->identity.name;

    if (subject->spoke == NULL) {
        return error_set(error, ERROR_CONFIG, "%s is not a spoke", name);
    }
    if (request->subject != PB__AGENT_REQUEST__SUBJECT__DISCARDS &&
        !pauses_check(hub->pauses, ROLE_SPOKE, name, error)) {
        return false;
    }
    if (subject->conn == NULL) {
        return error_set(error, ERROR_PROBLEM, "spoke %s is offline", name);
    }
    g_autoptr(GPtrArray) sources = choose_sources(hub, subject->spoke, request, error);
    for (guint i = 0; sources != NULL && i < sources->len; i++) {
        pass_on(inquiry, subject, request, sources->pdata[i]);
    }
    return sources != NULL;
}

static void ask_for_events(AgentCommand *inquiry, const Addressee *subject, const Pb__AgentRequest *request)
{
    g_autoptr(Pb__Reply) reply = addressee_describe(inquiry->petition.hub, subject);
    g_autofree char *who = identity_words(&subject->identity);

    reply_add_events(reply, role_name(ROLE_HUB), subject->identity.role != ROLE_HUB ? who : NULL);
    CONNECTION_SEND(inquiry->petition.conn, REPLY, reply, reply);
    if (subject->conn != NULL) {
        pass_on(inquiry, subject, request, "");
    }
}

/* An agent that is away learns of it from its next welcome. */
static bool give_order(AgentCommand *inquiry, const Addressee *subject, const Pb__AgentRequest *request, GError **error)
{
    const HubState *hub = inquiry->petition.hub;
    const Identity *agent = &subject->identity;
    const bool is_held = request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE;
    g_autoptr(Pb__Reply) before = addressee_describe(hub, subject);
    g_autofree char *who = identity_words(agent);

    if (agent->role == ROLE_HUB) {
        error_set(error, ERROR_CONFIG, "the hub cannot be paused");
        return error_hint(error,
                          "name a spoke or a source; for one that is called hub, say `spoke hub` or `capture hub`");
    }
    if (is_held != before->is_paused) {
        if (!pauses_set(hub->pauses, agent->role, agent->name, is_held, error)) {
            return false;
        }
        log_info("hub", "has %s %s for the operator", is_held ? "paused" : "resumed", who);
        alarm_wake(hub->review);
    }
    CONNECTION_SEND(inquiry->petition.conn, REPLY, reply, before);
    for (size_t i = 0; subject->conn != NULL && i < hub->source_count; i++) {
        if (subject->spoke != NULL || subject->source == &hub->sources[i]) {
            pass_on(inquiry, subject, request, hub->sources[i].config->name);
        }
    }
    return true;
}

static bool ask(AgentCommand *inquiry, const Pb__AgentRequest *request, GError **error)
{
    Addressee subject = {0};

    if (!addressee_find(inquiry->petition.hub, request->node, &subject, error)) {
        return false;
    }
    switch (request->subject) {
    case PB__AGENT_REQUEST__SUBJECT__PAUSE:
    case PB__AGENT_REQUEST__SUBJECT__RESUME:
        return give_order(inquiry, &subject, request, error);
    case PB__AGENT_REQUEST__SUBJECT__EVENTS:
        ask_for_events(inquiry, &subject, request);
        return true;
    default:
        return ask_about_discards(inquiry, &subject, request, error);
    }
}

AgentCommand *agent_command_new(HubState *hub, Connection *conn, const Pb__AgentRequest *request)
{
    AgentCommand *inquiry = g_new(AgentCommand, 1);
    g_autoptr(GError) failure = NULL;

    *inquiry = (AgentCommand){.token = token_new(), .subject = request->subject};
    request_open(&inquiry->petition, hub, conn, false);
    g_queue_push_tail(&hub->agent_commands, inquiry);
    if (!ask(inquiry, request, &failure) || inquiry->awaited == 0) {
        answer(inquiry, failure);
    }
    return inquiry;
}

void agent_command_free(AgentCommand *inquiry)
{
    g_queue_remove(&inquiry->petition.hub->agent_commands, inquiry);
    request_close(&inquiry->petition);
    g_free(inquiry);
}

void agent_commands_take_reply(const HubState *hub, const Connection *agent, Pb__Reply *reply)
{
    for (const GList *each = hub->agent_commands.head; each != NULL; each = each->next) {
        AgentCommand *inquiry = each->data;
        g_autoptr(GError) failure = NULL;

        if (inquiry->agent != agent || inquiry->token != reply->token) {
            continue;
        }
        CONNECTION_SEND(inquiry->petition.conn, REPLY, reply, reply);
        if (reply->verdict != NULL && (!verdict_check(reply->verdict, &failure) || --inquiry->awaited == 0)) {
            answer(inquiry, failure);
        }
    }
}

void agent_commands_lose_agent(const HubState *hub, const Connection *agent)
{
    for (const GList *each = hub->agent_commands.head; each != NULL; each = each->next) {
        AgentCommand *inquiry = each->data;
        g_autoptr(GError) failure = NULL;

        if (inquiry->agent != agent) {
            continue;
        }
        error_set(&failure, ERROR_PROBLEM, "the agent's link ended before it had answered");
        if (inquiry->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE ||
            inquiry->subject == PB__AGENT_REQUEST__SUBJECT__RESUME) {
            error_hint(&failure, PAUSE_RECORDED_HINT);
        }
        answer(inquiry, failure);
    }
}
