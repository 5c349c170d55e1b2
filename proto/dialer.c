#include "proto/dialer.h"

#include "base/clock.h"
#include "base/log.h"
#include "proto/address.h"

enum {
    FIRST_DELAY_MS = 10,
    AGENT_DELAY_MS = 3000,
    OPERATOR_DELAY_MS = 100,
    STEADY_MS = 2000
};

struct Dialer {
    Loop *loop;
    const Config *config;
    Identity identity;
    char *who; /* NULL for the operator */
    char *logged_cause;
    const LinkHandlers *handlers;
    void *context;
    SSL_CTX *tls;
    Link *link;
    Alarm *redial;
    unsigned failures;
    int64_t opened_ms; /* 0 unless the link is open */
};

static void on_opened(void *context, Link *link)
{
    Dialer *dialer = context;

    dialer->opened_ms = clock_ms();
    if (dialer->logged_cause != NULL) {
        log_info(dialer->who, "has reached the hub");
        g_clear_pointer(&dialer->logged_cause, g_free);
    }
    dialer->handlers->opened(dialer->context, link);
}

static bool on_received(void *context, Link *link, Pb__Frame *frame, GError **error)
{
    const Dialer *dialer = context;
    return dialer->handlers->received(dialer->context, link, frame, error);
}

static void on_drained(void *context, Link *link)
{
    const Dialer *dialer = context;

    if (dialer->handlers->drained != NULL) {
        dialer->handlers->drained(dialer->context, link);
    }
}

static void on_closed(void *context, Link *link, const GError *cause)
{
    Dialer *dialer = context;
    g_autoptr(GError) failure = g_error_copy(cause);

    error_prefix(&failure, "hub at %s:%u: ", dialer->config->address.host, dialer->config->address.port);
    if (dialer->who != NULL && g_strcmp0(dialer->logged_cause, failure->message) != 0) {
        log_error(dialer->who, "has no link", failure);
        g_free(dialer->logged_cause);
        dialer->logged_cause = g_strdup(failure->message);
    }
    dialer->handlers->closed(dialer->context, link, failure);
    g_clear_pointer(&dialer->link, link_unref);
    if (!error_is(cause, ERROR_RETRY)) {
        /* The mend may be another certificate. */
        g_clear_pointer(&dialer->tls, SSL_CTX_free);
    }
    if (dialer->opened_ms != 0 && clock_ms() - dialer->opened_ms > STEADY_MS) {
        dialer->failures = 0;
    }
    dialer->opened_ms = 0;
    alarm_set(dialer->redial, clock_backoff(dialer->failures++, FIRST_DELAY_MS,
                                            dialer->who != NULL ? AGENT_DELAY_MS : OPERATOR_DELAY_MS));
}

static bool dial(Dialer *dialer, GError **error)
{
    static const LinkHandlers handlers = {on_opened, on_received, on_drained, on_closed};

    if (dialer->tls == NULL) {
        dialer->tls = tls_context_new(dialer->config->data_dir, &dialer->identity, error);
    }
    g_autoptr(Addresses) addresses = dialer->tls != NULL ? address_resolve(&dialer->config->address, error) : NULL;
    if (addresses == NULL) {
        return false;
    }
    /* A name may have addresses that the hub does not listen on: each try takes the next. */
    const Addresses *chosen = addresses;
    for (unsigned i = 0; i < dialer->failures; i++) {
        chosen = chosen->ai_next != NULL ? chosen->ai_next : addresses;
    }
    dialer->link = link_connect(dialer->loop, dialer->tls, dialer->identity.role, chosen->ai_addr, chosen->ai_addrlen,
                                &handlers, dialer);
    return true;
}

static void on_redial(void *context)
{
    g_autoptr(GError) failure = NULL;

    if (!dial(context, &failure)) {
        on_closed(context, NULL, failure);
    }
}

Dialer *dialer_new(Loop *loop, const Config *config, const Identity *identity, const LinkHandlers *handlers,
                   void *context)
{
    Dialer *dialer = g_new(Dialer, 1);

    *dialer = (Dialer){.loop = loop, .config = config, .identity = *identity, .handlers = handlers, .context = context};
    if (identity->role != ROLE_OPERATOR) {
        dialer->who = g_strdup_printf("%s %s", role_name(identity->role), identity->name);
    }
    dialer->redial = alarm_new(loop, on_redial, dialer);
    alarm_wake(dialer->redial);
    return dialer;
}

void dialer_free(Dialer *dialer)
{
    if (dialer->link != NULL) {
        link_close(dialer->link);
        link_unref(dialer->link);
    }
    SSL_CTX_free(dialer->tls);
    alarm_free(dialer->redial);
    g_free(dialer->logged_cause);
    g_free(dialer->who);
    g_free(dialer);
}
