#include "hub/pair/pair_link.h"

#include "net/dialer.h"

/* One entry of hub.address. */
typedef struct {
    PairLink *link;
    const ConfigAddress *address;
    Dialer *dialer; /* NULL once it has led to this hub */
    bool is_own;
    GError *cause; /* why the last try failed */
} Destination;

struct PairLink {
    OtherHub *other;
    PairLinkHandlers handlers;
    uint64_t process;
    Destination destinations[HUBS_MAX];
    GPtrArray *connections; /* that the other hub has greeted on; messages go over the first */
    Alarm *stop_dialling;
};

static void greet(const PairLink *link, Connection *conn, const ConfigAddress *dialled)
{
    g_autofree char *address = dialled != NULL ? config_format_address(dialled) : g_strdup("");
    Pb__PairGreeting greeting = PB__PAIR_GREETING__INIT;
    Pb__PairMessage message = PB__PAIR_MESSAGE__INIT;

    greeting.process = link->process;
    greeting.dialled = address;
    message.greeting = &greeting;
    CONNECTION_SEND(conn, PAIR, pair, &message);
}

static Destination *opposite(const Destination *destination)
{
    Destination *both = destination->link->destinations;

    return destination == &both[0] ? &both[1] : &both[0];
}

static void set_cause(OtherHub *other, const GError *cause)
{
    g_clear_error(&other->cause);
    other->cause = cause != NULL ? g_error_copy(cause) : NULL;
}

static void set_other(const Destination *destination)
{
    OtherHub *other = destination->link->other;

    other->address = destination->address;
    if (other->cause == NULL) {
        set_cause(other, destination->cause);
    }
}

static void take_own_greeting(Destination *destination)
{
    PairLink *link = destination->link;

    destination->is_own = true;
    set_other(opposite(destination));
    alarm_wake(link->stop_dialling);
    if (opposite(destination)->is_own) {
        link->other->address = NULL;
        g_clear_error(&link->other->cause);
        error_set(&link->other->cause, ERROR_CONFIG, "both entries of hub.address lead to this hub");
        error_hint(&link->other->cause, "give each hub an address of its own, and restart both");
    }
}

static void stop_dialling_own(void *context)
{
    PairLink *link = context;

    for (size_t i = 0; i < HUBS_MAX; i++) {
        if (link->destinations[i].is_own) {
            g_clear_pointer(&link->destinations[i].dialer, dialer_free);
        }
    }
}

/* A hub behind NAT may be unable to dial itself. The other hub then tells it under which address it was reached. */
static void learn_own_address(PairLink *link, const char *dialled)
{
    for (size_t i = 0; i < HUBS_MAX; i++) {
        g_autofree char *address = config_format_address(link->destinations[i].address);
        if (link->other->address == NULL && strcmp(address, dialled) == 0) {
            set_other(opposite(&link->destinations[i]));
        }
    }
}

/* `destination` is NULL for an accepted connection. */
static void take_greeting(PairLink *link, Connection *conn, Destination *destination, const Pb__PairGreeting *greeting)
{
    if (greeting->process == link->process) {
        if (destination != NULL) {
            take_own_greeting(destination);
        }
        return;
    }
    if (destination != NULL) {
        set_other(destination);
    } else {
        learn_own_address(link, greeting->dialled);
    }
    link->other->goes_first = greeting->process < link->process;
    g_ptr_array_add(link->connections, conn);
    if (link->connections->len == 1) {
        link->handlers.opened(link->handlers.context);
    }
}

static bool take_frame(PairLink *link, Connection *conn, Destination *destination, Pb__Frame *frame, GError **error)
{
    const bool has_greeted = g_ptr_array_find(link->connections, conn, NULL);

    if (frame->body_case != PB__FRAME__BODY_PAIR || has_greeted == (frame->pair->greeting != NULL)) {
        return connection_unexpected(frame, error);
    }
    if (!has_greeted) {
        take_greeting(link, conn, destination, frame->pair->greeting);
        return true;
    }
    return link->handlers.received(link->handlers.context, frame->pair, error);
}

bool pair_link_take(PairLink *link, Connection *conn, Pb__Frame *frame, GError **error)
{
    return take_frame(link, conn, NULL, frame, error);
}

void pair_link_accept(PairLink *link, Connection *conn)
{
    greet(link, conn, NULL);
}

void pair_link_lose(PairLink *link, Connection *conn, const GError *cause)
{
    guint index = 0;

    if (!g_ptr_array_find(link->connections, conn, &index)) {
        return;
    }
    g_ptr_array_remove_index(link->connections, index);
    set_cause(link->other, cause);
    if (link->connections->len == 0) {
        link->handlers.closed(link->handlers.context);
    } else if (index == 0) {
        link->handlers.opened(link->handlers.context);
    }
}

static void on_opened(void *context, Connection *conn)
{
    const Destination *destination = context;

    greet(destination->link, conn, destination->address);
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Destination *destination = context;

    return take_frame(destination->link, conn, destination, frame, error);
}

static void on_closed(void *context, Connection *conn, const GError *cause)
{
    Destination *destination = context;
    g_autofree char *prefix = g_strdup_printf("hub at %s:%u: ", destination->address->host, destination->address->port);

    /* Those who show the cause name the hub themselves. */
    g_clear_error(&destination->cause);
    error_from_peer(&destination->cause, (ErrorCode)cause->code,
                    cause->message + (g_str_has_prefix(cause->message, prefix) ? strlen(prefix) : 0));
    if (destination->link->other->address == destination->address) {
        set_cause(destination->link->other, destination->cause);
    }
    pair_link_lose(destination->link, conn, destination->cause);
}

PairLink *pair_link_new(Loop *loop, const Config *config, OtherHub *other, const PairLinkHandlers *handlers)
{
    static const ConnectionHandlers dialled = {on_opened, on_received, NULL, on_closed, NULL};
    const Identity identity = identity_of(ROLE_HUB, NULL);
    PairLink *link = g_new(PairLink, 1);

    *link = (PairLink){other, *handlers, token_new(), .connections = g_ptr_array_new()};
    link->stop_dialling = alarm_new(loop, stop_dialling_own, link);
    for (size_t i = 0; i < HUBS_MAX; i++) {
        Destination *destination = &link->destinations[i];
        *destination = (Destination){link, .address = &config->hubs.addresses[i]};
        destination->dialer = dialer_new(loop, config, destination->address, &identity, &dialled, destination);
    }
    return link;
}

void pair_link_free(PairLink *link)
{
    for (size_t i = 0; i < HUBS_MAX; i++) {
        g_clear_pointer(&link->destinations[i].dialer, dialer_free);
        g_clear_error(&link->destinations[i].cause);
    }
    g_clear_error(&link->other->cause);
    g_ptr_array_unref(link->connections);
    alarm_free(link->stop_dialling);
    g_free(link);
}

bool pair_link_is_open(const PairLink *link)
{
    return link->connections->len > 0;
}

bool pair_link_has_room(const PairLink *link)
{
    return pair_link_is_open(link) && connection_has_room(link->connections->pdata[0]);
}

void pair_link_send(const PairLink *link, Pb__PairMessage *message)
{
    if (pair_link_is_open(link)) {
        CONNECTION_SEND(link->connections->pdata[0], PAIR, pair, message);
    }
}
