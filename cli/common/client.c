#include "cli/common/client.h"

#include "base/clock.h"
#include "cli/common/hub_finder.h"
#include "cli/common/progress.h"
#include "config/errors.h"
#include "net/dialer.h"
#include "net/node.h"
#include "net/replies.h"

#include <signal.h>
#include <stdio.h>

#define HINT_NO_HUB "is it running? `trailhub run` or `trailhub hub` starts it"
#define HINT_NO_HUB_AT_SITE \
    "check the network to the hub; the site keeps its rows, and a running spoke catches up by itself"

enum {
    QUIET_MS = 1000 /* before it says what it waits for */
};

typedef struct {
    const Exchange *exchange;
    Loop *loop;
    Dialer *dialer;    /* for one hub */
    HubFinder *finder; /* for two */
    int64_t started_ms;
    ProgressBar bar;
    char *waiting_for;
    Pb__Frame *answer;
    GError *failure;
    Ending ending;
} Client;

static bool is_finished(const Client *client)
{
    return client->answer != NULL || client->failure != NULL;
}

static void show_progress(Client *client, const Pb__LoadProgress *load, const char *waiting_for)
{
    g_autofree char *note =
        clock_ms() - client->started_ms >= QUIET_MS ? g_strconcat("waiting: ", waiting_for, NULL) : g_strdup("");

    g_free(client->waiting_for);
    client->waiting_for = g_strdup(waiting_for);
    progress_show(&client->bar, load, note);
}

/* The message that the frame carries. */
static const void *frame_body(const Pb__Frame *frame)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&pb__frame__descriptor, frame->body_case);

    return G_STRUCT_MEMBER(void *, frame, field->offset);
}

static void on_opened(void *context, Connection *conn)
{
    const Client *client = context;

    if (!is_finished(client)) {
        connection_send(conn, client->exchange->request);
    }
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Client *client = context;

    if (frame->body_case == PB__FRAME__BODY_PROGRESS && frame->progress->is_recorded &&
        client->exchange->request->body_case == PB__FRAME__BODY_WAIT) {
        client->exchange->request->wait->is_recorded = true;
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_PROGRESS && frame->progress->notice[0] != '\0') {
        g_autofree char *notice = error_printable(frame->progress->notice);
        progress_erase(&client->bar);
        (void)fprintf(stderr, "%s\n", notice);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_PROGRESS) {
        show_progress(client, frame->progress->load, frame->progress->waiting_for);
        return true;
    }
    if (client->exchange->on_part != NULL && frame->body_case == client->exchange->part) {
        client->exchange->on_part(client->exchange->context, conn, frame_body(frame));
        return true;
    }
    if (client->exchange->parts != NULL && frame->body_case == client->exchange->part) {
        g_ptr_array_add(client->exchange->parts, message_copy(frame_body(frame)));
        return true;
    }
    if (frame->body_case != client->exchange->answer || is_finished(client)) {
        return connection_unexpected(frame, error);
    }
    client->answer = message_copy(frame);
    loop_quit(client->loop);
    return true;
}

static void on_closed(void *context, Connection *conn, const GError *cause)
{
    Client *client = context;

    if (client->exchange->retries && error_is(cause, ERROR_RETRY)) {
        show_progress(client, NULL, cause->message);
    } else if (!is_finished(client)) {
        error_copy(&client->failure, cause);
        client->ending.rejection = conn != NULL ? connection_rejection(conn) : REJECTION_NONE;
        loop_quit(client->loop);
    }
}

static void on_timeout(void *context)
{
    Client *client = context;

    if (!is_finished(client)) {
        error_from_peer(&client->failure, ERROR_PROBLEM,
                        client->waiting_for != NULL ? client->waiting_for : "the hub did not answer");
        error_prefix(&client->failure, "timed out after %g s: ", (double)client->exchange->timeout_ms / 1000);
        client->ending.has_timed_out = true;
        loop_quit(client->loop);
    }
}

static void on_signal(evutil_socket_t number G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *context)
{
    Client *client = context;

    if (!is_finished(client)) {
        error_set(&client->failure, ERROR_PROBLEM, "interrupted");
        loop_quit(client->loop);
    }
}

static void run_loop(Client *client)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    g_autoptr(GPtrArray) handlers = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);

    for (size_t i = 0; client->exchange->cleans_up && i < G_N_ELEMENTS(signals); i++) {
        struct sigaction present;

        /* As under `nohup`. */
        if (sigaction(signals[i], NULL, &present) == 0 && present.sa_handler == SIG_IGN) {
            continue;
        }
        struct event *handler = evsignal_new(client->loop, signals[i], on_signal, client);
        evsignal_add(handler, NULL);
        g_ptr_array_add(handlers, handler);
    }
    loop_run(client->loop);
}

static void dial(Client *client, const Config *config)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, NULL, on_closed, NULL};
    const Exchange *exchange = client->exchange;
    const Identity identity = exchange->identity != NULL ? *exchange->identity : identity_of(ROLE_OPERATOR, NULL);

    if (exchange->pin != NULL) {
        client->dialer = dialer_new_guest(client->loop, config, exchange->pin, &handlers, client);
    } else if (config_has_standby(config)) {
        const FinderMode mode = exchange->retries ? FINDER_FOLLOWS : FINDER_STAYS;
        client->finder = hub_finder_new(client->loop, config, &identity, mode, &handlers, client);
    } else {
        client->dialer = dialer_new(client->loop, config, &config->hubs.addresses[0], &identity, &handlers, client);
        dialer_set_is_command(client->dialer);
    }
}

Pb__Frame *client_ask(const Config *config, const Exchange *exchange, GError **error)
{
    Client client = {.exchange = exchange, .loop = loop_new(), .started_ms = clock_ms()};
    Alarm *timeout = alarm_new(client.loop, on_timeout, &client);

    dial(&client, config);
    if (exchange->timeout_ms >= 0) {
        alarm_set(timeout, exchange->timeout_ms);
    }
    run_loop(&client);
    progress_erase(&client.bar);
    alarm_free(timeout);
    g_clear_pointer(&client.dialer, dialer_free);
    g_clear_pointer(&client.finder, hub_finder_free);
    loop_free(client.loop);
    g_free(client.waiting_for);
    if (exchange->ending != NULL) {
        *exchange->ending = client.ending;
    }
    if (client.failure != NULL) {
        error_pass(error, &client.failure);
    }
    return client.answer;
}

static Pb__Frame *ask_with_hint(const Config *config, const Exchange *exchange, GError **error)
{
    Pb__Frame *answer = client_ask(config, exchange, error);

    if (answer == NULL && error_is(*error, ERROR_RETRY)) {
        error_hint(error, exchange->identity != NULL ? HINT_NO_HUB_AT_SITE : HINT_NO_HUB);
    }
    return answer;
}

Pb__Status *client_ask_status_as(const Config *config, const Identity *identity, Pb__StatusRequest *request,
                                 Ending *ending, GError **error)
{
    g_autoptr(Pb__Frame) answer =
        ask_with_hint(config,
                      &(Exchange){REQUEST(STATUS_REQUEST, status_request, request), PB__FRAME__BODY_STATUS,
                                  .timeout_ms = CLIENT_TIMEOUT_MS, .ending = ending, .identity = identity},
                      error);
    return answer != NULL ? g_steal_pointer(&answer->status) : NULL;
}

Pb__Status *client_ask_status(const Config *config, Pb__StatusRequest *request, GError **error)
{
    return client_ask_status_as(config, NULL, request, NULL, error);
}

bool client_collect(const Config *config, Exchange exchange, GError **error)
{
    exchange.answer = PB__FRAME__BODY_VERDICT;
    g_autoptr(Pb__Frame) answer = ask_with_hint(config, &exchange, error);
    return answer != NULL && verdict_check(answer->verdict, error);
}

bool client_wait(const Invocation *invocation, Pb__Wait *request, GError **error)
{
    const Config *config = invocation->config;
    const bool is_for_copy =
        !request->resync && request->n_spokes == 1 && config_names_feed(config, request->spokes[0]);

    /* Checked here too, because the hub may be unreachable. Only the hub's configuration has to list the spokes. */
    for (size_t i = 0; config->sources->len > 0 && !is_for_copy && i < request->n_spokes; i++) {
        if (config_spoke(config, request->spokes[i], error) == NULL) {
            return false;
        }
    }
    g_autoptr(Pb__Frame) answer = client_ask(config,
                                             &(Exchange){REQUEST(WAIT, wait, request), PB__FRAME__BODY_VERDICT,
                                                         .retries = true, .timeout_ms = invocation->timeout_ms},
                                             error);
    return answer != NULL && verdict_check(answer->verdict, error);
}

bool client_ask_agent(const Invocation *invocation, size_t word_count, Pb__AgentRequest request, Answers *answers,
                      GError **error)
{
    char *const *words = invocation->arguments;
    Pb__Node node = PB__NODE__INIT;
    Role role = ROLE_SPOKE;

    answers->replies = g_ptr_array_new_with_free_func(message_free);
    if (word_count > 1 && !role_parse_agent(words[0], &role)) {
        g_autofree char *shown = config_safe_name(words[0]);
        error_set(error, ERROR_CONFIG, "%s is not the role of an agent", shown);
        return error_hint(error, "write NAME, spoke NAME, capture NAME or ingest NAME");
    }
    node.role = word_count > 1 ? words[0] : "";
    node.name = words[word_count - 1];
    request.node = &node;
    request.source = invocation->source_name != NULL ? invocation->source_name : "";
    const Exchange exchange = {REQUEST(AGENT_REQUEST, agent_request, &request), .timeout_ms = invocation->timeout_ms,
                               .part = PB__FRAME__BODY_REPLY, .parts = answers->replies, .ending = &answers->ending};
    const bool is_answered = client_collect(invocation->config, exchange, error);
    const Pb__Reply *first = answers->replies->len > 0 ? answers->replies->pdata[0] : NULL;
    /* A hub of an earlier release does not name the spoke in the replies that it passes on. */
    if (first == NULL || !node_identity(first->node, &answers->role, NULL)) {
        answers->role = identity_of(role, node.name);
    }
    return is_answered;
}

bool client_ask_role(const Invocation *invocation, Pb__AgentRequest__Subject subject, Answers *answers, GError **error)
{
    Pb__AgentRequest request = PB__AGENT_REQUEST__INIT;

    request.subject = subject;
    const bool is_answered = client_ask_agent(invocation, invocation->argument_count, request, answers, error);
    if (answers->replies->len > 0) {
        answers->hub_reply = g_ptr_array_steal_index(answers->replies, 0);
    }
    return is_answered && (answers->hub_reply != NULL ||
                           error_set(error, ERROR_PROBLEM, "the hub did not say which role %s is", answers->role.name));
}

void answers_clear(Answers *answers)
{
    message_free(answers->hub_reply);
    g_clear_pointer(&answers->replies, g_ptr_array_unref);
}
