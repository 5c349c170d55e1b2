#include "net/hub_links.h"

#include "base/clock.h"
#include "base/log.h"
#include "net/dialer.h"
#include "net/hub_choice.h"

/* How long a preference that is not urgent must hold. With STANDBY_SILENCE_MS, this bounds the time of a failover. */
enum {
    SETTLE_MS = 2000
};

typedef struct {
    HubLinks *links;
    int index;
    void *context;
    Dialer *dialer;
    Connection *conn; /* borrowed; NULL unless it is open */
    bool is_refused;  /* the last try ended with more than a lost connection */
    Pb__Choice *told; /* the last that a capture has sent over this connection, or NULL */
} HubLink;

struct HubLinks {
    const Config *config;
    char *who;
    const ConnectionHandlers *handlers;
    ChoiceHandler on_choice; /* NULL unless it is a capture */
    HubLink links[HUBS_MAX];
    HubView views[HUBS_MAX];
    int chosen;
    uint64_t term;
    int preferred;
    int64_t preferred_since_ms;
    Alarm *review;
};

static bool is_capture(const HubLinks *links)
{
    return links->on_choice != NULL;
}

static bool is_visible(const HubLink *link)
{
    return is_capture(link->links) || link->links->chosen == link->index;
}

static void announce_opened(const HubLink *link)
{
    if (link->links->handlers->opened != NULL) {
        link->links->handlers->opened(link->context, link->conn);
    }
}

static void forget_connection(HubLink *link)
{
    link->conn = NULL;
    link->links->views[link->index].is_heard = false;
    g_clear_pointer(&link->told, message_free);
}

static void choose(HubLink *link)
{
    HubLinks *links = link->links;

    links->chosen = link->index;
    if (is_capture(links)) {
        links->on_choice(link->context, true);
    } else {
        announce_opened(link);
    }
}

/* A spoke or an ingest ends the connection, so that the hub forgets all that it has asked of it. */
static void leave(HubLink *link)
{
    HubLinks *links = link->links;
    g_autoptr(Connection) conn = connection_ref(link->conn);
    g_autoptr(GError) cause = NULL;

    links->chosen = NO_HUB;
    if (is_capture(links)) {
        links->on_choice(link->context, false);
        return;
    }
    dialer_redial(link->dialer);
    forget_connection(link);
    error_set(&cause, ERROR_RETRY, "the other hub is the active one");
    links->handlers->closed(link->context, conn, cause);
}

static void switch_to(HubLinks *links, int hub)
{
    g_autofree char *address = config_format_address(&links->config->hubs.addresses[hub]);
    Pb__Choice choice = PB__CHOICE__INIT;

    if (links->chosen != NO_HUB) {
        leave(&links->links[links->chosen]);
    }
    if (is_capture(links)) {
        log_info(links->who, "makes the hub at %s the active one", address);
        /* The clock keeps the term growing over restarts of both hubs. */
        links->term = MAX(MAX(links->views[0].standing.term, links->views[1].standing.term), links->term) + 1;
        links->term = MAX(links->term, (uint64_t)g_get_real_time());
    } else {
        log_info(links->who, "works with the hub at %s%s", address,
                 links->views[hub].standing.active_sources > 0 ? "" : ", because it reaches no active hub");
        choice.is_chosen = true;
        CONNECTION_SEND(links->links[hub].conn, CHOICE, choice, &choice);
    }
    choose(&links->links[hub]);
}

static void tell_choice(HubLink *link)
{
    const HubLinks *links = link->links;
    const HubView *other = &links->views[hub_other(link->index)];
    Pb__Choice choice = PB__CHOICE__INIT;

    choice.is_chosen = links->chosen == link->index;
    choice.term = links->chosen != NO_HUB ? links->term : 0;
    choice.is_pinned = choice.is_chosen && !hub_view_is_ready(other);
    choice.other_has_rows = links->chosen == hub_other(link->index) && hub_view_has_rows(other);
    choice.other_complete_after = choice.other_has_rows ? other->standing.complete_after : 0;
    if (link->conn != NULL && (link->told == NULL || !message_equal(link->told, &choice))) {
        message_free(link->told);
        link->told = message_copy(&choice);
        CONNECTION_SEND(link->conn, CHOICE, choice, &choice);
    }
}

static void review(void *context)
{
    HubLinks *links = context;
    const HubPreference preference = is_capture(links) ? hub_choice_for_capture(links->views, links->chosen)
                                                       : hub_choice_for_follower(links->views, links->chosen);

    if (preference.hub != links->preferred) {
        links->preferred = preference.hub;
        links->preferred_since_ms = clock_ms();
    }
    if (preference.hub != links->chosen) {
        const int64_t delay_ms = preference.is_urgent ? 0 : clock_until(links->preferred_since_ms + SETTLE_MS);
        if (delay_ms > 0) {
            alarm_set(links->review, delay_ms);
        } else {
            switch_to(links, preference.hub);
        }
    }
    for (size_t i = 0; is_capture(links) && i < HUBS_MAX; i++) {
        tell_choice(&links->links[i]);
    }
}

/* When this host's own network comes back, a hub must not lose for being later in its back-off. */
static void try_again(HubLink *link)
{
    HubView *view = &link->links->views[link->index];

    if (link->conn == NULL && view->is_down && !link->is_refused) {
        view->is_down = false;
        dialer_redial(link->dialer);
    }
}

static void on_opened(void *context, Connection *conn)
{
    HubLink *link = context;

    link->conn = conn;
    if (is_capture(link->links)) {
        announce_opened(link);
    }
    if (!config_has_standby(link->links->config)) {
        choose(link);
    } else if (link->links->chosen == NO_HUB) {
        try_again(&link->links->links[hub_other(link->index)]);
    }
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    const HubLink *link = context;
    HubLinks *links = link->links;

    if (frame->body_case != PB__FRAME__BODY_STANDING || !config_has_standby(links->config)) {
        return is_visible(link) ? links->handlers->received(link->context, conn, frame, error)
                                : connection_unexpected(frame, error);
    }
    HubView *view = &links->views[link->index];
    *view = (HubView){true, .has_refused = view->has_refused && frame->standing->active_sources > 0,
                      .standing = *frame->standing};
    alarm_wake(links->review);
    return true;
}

static void on_drained(void *context, Connection *conn)
{
    const HubLink *link = context;

    if (is_visible(link) && link->links->handlers->drained != NULL) {
        link->links->handlers->drained(link->context, conn);
    }
}

/* A refusal by one hub says more than the absence of the other. */
static bool is_last_word(const HubLink *link)
{
    const HubLinks *links = link->links;
    const int other = hub_other(link->index);

    return !config_has_standby(links->config) ||
           (links->views[other].is_down && (link->is_refused || !links->links[other].is_refused));
}

static void on_closed(void *context, Connection *conn, const GError *cause)
{
    HubLink *link = context;
    HubLinks *links = link->links;
    const bool was_chosen = links->chosen == link->index;
    const bool was_open = link->conn != NULL;

    forget_connection(link);
    link->is_refused = !error_is(cause, ERROR_RETRY);
    links->views[link->index].is_down = !was_open || link->is_refused || connection_has_timed_out(conn);
    links->views[link->index].has_refused = was_chosen && link->is_refused;
    links->chosen = was_chosen ? NO_HUB : links->chosen;
    if (was_chosen && is_capture(links)) {
        links->on_choice(link->context, false);
    }
    if (was_chosen || is_capture(links) || is_last_word(link)) {
        links->handlers->closed(link->context, conn, cause);
    }
    if (config_has_standby(links->config)) {
        alarm_wake(links->review);
    }
}

HubLinks *hub_links_new_for_capture(Loop *loop, const Config *config, const Identity *identity,
                                    const ConnectionHandlers *handlers, ChoiceHandler on_choice, void *const *contexts)
{
    static const ConnectionHandlers own = {on_opened, on_received, on_drained, on_closed, NULL};
    HubLinks *links = g_new(HubLinks, 1);

    *links = (HubLinks){config, identity_words(identity), handlers, on_choice, .chosen = NO_HUB, .preferred = NO_HUB};
    links->review = alarm_new(loop, review, links);
    for (int i = 0; i < (int)config->hubs.count; i++) {
        HubLink *link = &links->links[i];
        *link = (HubLink){links, i, .context = contexts[i]};
        link->dialer = dialer_new(loop, config, &config->hubs.addresses[i], identity, &own, link);
    }
    return links;
}

HubLinks *hub_links_new(Loop *loop, const Config *config, const Identity *identity, const ConnectionHandlers *handlers,
                        void *context)
{
    return hub_links_new_for_capture(loop, config, identity, handlers, NULL, (void *[HUBS_MAX]){context, context});
}

void hub_links_free(HubLinks *links)
{
    for (size_t i = 0; i < HUBS_MAX; i++) {
        g_clear_pointer(&links->links[i].dialer, dialer_free);
        message_free(links->links[i].told);
    }
    alarm_free(links->review);
    g_free(links->who);
    g_free(links);
}
