#include "net/dialer.h"

#include "base/clock.h"
#include "base/log.h"
#include "certs/node_certificate.h"
#include "net/address.h"
#include "net/replies.h"

enum {
    FIRST_DELAY_MS = 10,
    AGENT_DELAY_MS = 3000,
    HUB_DELAY_MS = 1000, /* less than a command waits for the other hub */
    COMMAND_DELAY_MS = 100,
    STEADY_MS = 2000
};

struct Dialer {
    Loop *loop;
    const Config *config;
    const ConfigAddress *hub;
    Identity identity;
    char *who; /* NULL for a command and for a hub */
    bool is_command;
    char *logged_cause;
    const ConnectionHandlers *handlers;
    void *context;
    const Pin *pin; /* for a guest */
    SSL_CTX *tls;
    char *stamp;           /* of the certificate files that `tls` was made from */
    AddressLookup *lookup; /* while the name is looked up */
    Connection *conn;
    unsigned address_index; /* among those that the hub's name has */
    bool has_more_addresses;
    Alarm *redial;
    unsigned failures;
    int64_t longest_delay_ms;
    int64_t opened_ms; /* 0 unless the connection is open */
};

static void on_opened(void *context, Connection *conn)
{
    Dialer *dialer = context;

    dialer->opened_ms = clock_ms();
    if (dialer->handlers->opened != NULL) {
        dialer->handlers->opened(dialer->context, conn);
    }
}

static void take_renewal(const Dialer *dialer, Connection *conn, const Pb__Certificate *renewal)
{
    g_autoptr(GError) failure = NULL;

    if (node_certificate_take_renewal(dialer->config->data_dir, &dialer->identity, renewal->certificate, &failure)) {
        CONNECTION_SEND(conn, INSTALLED, installed, &(Pb__Empty)PB__EMPTY__INIT);
    }
    if (dialer->who != NULL && failure != NULL) {
        log_error(dialer->who, "cannot store its renewed certificate", failure);
    } else if (dialer->who != NULL) {
        log_info(dialer->who, "has renewed its certificate");
    }
}

static void send_log_events(const Dialer *dialer, Connection *conn, const Pb__AgentRequest *request)
{
    g_autoptr(Pb__Reply) reply = MESSAGE_NEW(reply);

    reply_add_events(reply, dialer->who, NULL);
    reply_send_last(conn, request, *reply, NULL);
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Dialer *dialer = context;

    /* This is not logged on opening, because a refusal may still come then. */
    if (dialer->logged_cause != NULL) {
        g_autofree char *address = config_format_address(dialer->hub);
        const bool names_hub = config_has_standby(dialer->config);
        log_info(dialer->who, "has reached the hub%s%s", names_hub ? " at " : "", names_hub ? address : "");
        g_clear_pointer(&dialer->logged_cause, g_free);
    }
    if (frame->body_case == PB__FRAME__BODY_CERTIFICATE && dialer->pin == NULL) {
        take_renewal(dialer, conn, frame->certificate);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_AGENT_REQUEST &&
        frame->agent_request->subject == PB__AGENT_REQUEST__SUBJECT__EVENTS && dialer->who != NULL) {
        send_log_events(dialer, conn, frame->agent_request);
        return true;
    }
    return dialer->handlers->received(dialer->context, conn, frame, error);
}

static void on_drained(void *context, Connection *conn)
{
    const Dialer *dialer = context;

    if (dialer->handlers->drained != NULL) {
        dialer->handlers->drained(dialer->context, conn);
    }
}

static void on_closed(void *context, Connection *conn, const GError *cause)
{
    Dialer *dialer = context;
    g_autoptr(GError) failure = g_error_copy(cause);

    /* A name may have addresses that the hub does not listen on. */
    if (dialer->opened_ms == 0 && dialer->has_more_addresses && error_is(cause, ERROR_RETRY)) {
        g_clear_pointer(&dialer->conn, connection_unref);
        dialer->address_index++;
        alarm_wake(dialer->redial);
        return;
    }
    dialer->address_index = dialer->opened_ms != 0 ? dialer->address_index : 0;
    error_prefix(&failure, "hub at %s:%u: ", dialer->hub->host, dialer->hub->port);
    if (dialer->who != NULL && g_strcmp0(dialer->logged_cause, failure->message) != 0) {
        log_error(dialer->who, "has no connection", failure);
        g_free(dialer->logged_cause);
        dialer->logged_cause = g_strdup(failure->message);
    }
    const bool has_progressed = conn != NULL && connection_has_progressed(conn);
    dialer->handlers->closed(dialer->context, conn, failure);
    g_clear_pointer(&dialer->conn, connection_unref);
    if (!error_is(cause, ERROR_RETRY)) {
        /* Loading the files again shows whether our own certificate is at fault. */
        g_clear_pointer(&dialer->tls, SSL_CTX_free);
    }
    if (has_progressed || (dialer->opened_ms != 0 && clock_ms() - dialer->opened_ms > STEADY_MS)) {
        dialer->failures = 0;
    }
    dialer->opened_ms = 0;
    alarm_set(dialer->redial, clock_backoff(dialer->failures++, FIRST_DELAY_MS, dialer->longest_delay_ms));
}

static bool make_context(Dialer *dialer, GError **error)
{
    g_autofree char *earlier = dialer->stamp;

    dialer->stamp = tls_stamp(dialer->config->data_dir, &dialer->identity);
    if (dialer->tls == NULL || strcmp(earlier, dialer->stamp) != 0) {
        SSL_CTX_free(dialer->tls);
        dialer->tls = dialer->pin != NULL ? tls_guest_context_new(dialer->pin, error)
                                          : tls_context_new(dialer->config->data_dir, &dialer->identity, error);
    }
    return dialer->tls != NULL;
}

static void dial(void *context, const Addresses *addresses, const GError *failure)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, on_drained, on_closed, NULL};
    Dialer *dialer = context;
    const Addresses *chosen = addresses;

    for (unsigned i = 0; chosen != NULL && chosen->ai_next != NULL && i < dialer->address_index; i++) {
        chosen = chosen->ai_next;
    }
    dialer->lookup = NULL;
    dialer->has_more_addresses = chosen != NULL && chosen->ai_next != NULL;
    if (chosen == NULL) {
        on_closed(dialer, NULL, failure);
        return;
    }
    dialer->conn = connection_connect(dialer->loop, dialer->tls, dialer->identity.role, chosen->ai_addr,
                                      chosen->ai_addrlen, &handlers, dialer);
    if (config_has_standby(dialer->config)) {
        connection_set_has_standby(dialer->conn);
    }
    if (dialer->is_command) {
        connection_set_is_command(dialer->conn);
    }
}

static void on_redial(void *context)
{
    Dialer *dialer = context;
    g_autoptr(GError) failure = NULL;

    if (make_context(dialer, &failure)) {
        dialer->lookup = address_lookup_start(dialer->loop, dialer->hub, dial, dialer);
    } else {
        dial(dialer, NULL, failure);
    }
}

Dialer *dialer_new(Loop *loop, const Config *config, const ConfigAddress *hub, const Identity *identity,
                   const ConnectionHandlers *handlers, void *context)
{
    Dialer *dialer = g_new(Dialer, 1);

    *dialer = (Dialer){loop, config, hub, *identity, .handlers = handlers, .context = context};
    dialer->longest_delay_ms = identity->role == ROLE_HUB ? HUB_DELAY_MS : AGENT_DELAY_MS;
    dialer->who = role_has_many(identity->role) ? identity_words(identity) : NULL;
    dialer->redial = alarm_new(loop, on_redial, dialer);
    alarm_wake(dialer->redial);
    return dialer;
}

Dialer *dialer_new_guest(Loop *loop, const Config *config, const Pin *pin, const ConnectionHandlers *handlers,
                         void *context)
{
    const Identity guest = identity_of(ROLE_GUEST, NULL);
    Dialer *dialer = dialer_new(loop, config, &config->hubs.addresses[0], &guest, handlers, context);

    dialer_set_is_command(dialer);
    dialer->pin = pin;
    return dialer;
}

static void hang_up(Dialer *dialer)
{
    g_clear_pointer(&dialer->lookup, address_lookup_cancel);
    if (dialer->conn != NULL) {
        connection_close(dialer->conn);
        g_clear_pointer(&dialer->conn, connection_unref);
    }
}

void dialer_redial(Dialer *dialer)
{
    hang_up(dialer);
    dialer->opened_ms = 0;
    alarm_set(dialer->redial, 0);
}

void dialer_set_is_command(Dialer *dialer)
{
    dialer->is_command = true;
    dialer->longest_delay_ms = COMMAND_DELAY_MS;
    g_clear_pointer(&dialer->who, g_free);
}

void dialer_free(Dialer *dialer)
{
    hang_up(dialer);
    if (dialer->who != NULL) {
        log_forget(dialer->who);
    }
    SSL_CTX_free(dialer->tls);
    g_free(dialer->stamp);
    alarm_free(dialer->redial);
    g_free(dialer->logged_cause);
    g_free(dialer->who);
    g_free(dialer);
}
