#include "cli/common/hub_finder.h"

#include "net/dialer.h"

enum {
    PATIENCE_MS = 1500 /* for a hub that is silent, while the one that has answered is not active */
};

typedef struct {
    HubFinder *finder;
    const ConfigAddress *address;
    Dialer *dialer;
    Connection *conn; /* NULL until the hub has said what its duty is */
    Pb__HubDuty duty;
    GError *cause; /* why the last try failed; NULL during the first, and once it has answered */
} HubOption;

struct HubFinder {
    Loop *loop;
    const Config *config;
    Identity identity;
    FinderMode mode;
    const ConnectionHandlers *handlers;
    void *context;
    HubOption options[HUBS_MAX];
    HubOption *chosen;
    Alarm *patience;
    bool is_patient;
    Alarm *review;
};

static void dial(HubOption *option);

static HubOption *other_option(const HubOption *option)
{
    HubOption *both = option->finder->options;

    return option == &both[0] ? &both[1] : &both[0];
}

static bool is_active(const HubOption *option)
{
    return option->conn != NULL && option->duty == PB__HUB_DUTY__DUTY_ACTIVE;
}

static bool is_best(const HubOption *option)
{
    const HubOption *other = other_option(option);

    if (option->conn == NULL || is_active(option)) {
        return is_active(option);
    }
    return other->conn != NULL ? option->duty >= other->duty : other->cause != NULL || !option->finder->is_patient;
}

/* Closing the connection ends the command on that hub. */
static void leave_chosen(HubFinder *finder)
{
    HubOption *left = g_steal_pointer(&finder->chosen);
    g_autofree char *address = config_format_address(left->address);
    g_autoptr(GError) cause = NULL;

    error_set(&cause, ERROR_RETRY, "the hub at %s is not the active one", address);
    finder->handlers->closed(finder->context, left->conn, cause);
    dialer_free(left->dialer);
    dial(left);
}

static void choose(HubFinder *finder)
{
    for (HubOption *option = finder->options; finder->chosen == NULL && option < finder->options + HUBS_MAX; option++) {
        if (is_best(option)) {
            finder->chosen = option;
            finder->handlers->opened(finder->context, option->conn);
        }
    }
}

static void lose_patience(void *context)
{
    HubFinder *finder = context;

    finder->is_patient = false;
    choose(finder);
}

/* Both hubs may have been active, each for some source. An alarm, because a handler may not free its own dialer. */
static void leave_former_active(void *context)
{
    HubFinder *finder = context;

    if (finder->chosen != NULL && !is_active(finder->chosen) && is_active(other_option(finder->chosen))) {
        leave_chosen(finder);
        choose(finder);
    }
}

static void take_duty(HubOption *option, Connection *conn, Pb__HubDuty duty)
{
    HubFinder *finder = option->finder;

    if (option->conn == NULL && finder->is_patient) {
        alarm_set(finder->patience, PATIENCE_MS);
    }
    option->conn = conn;
    option->duty = duty;
    g_clear_error(&option->cause);
    /* A hub that is frozen or cut off cannot say that it is no longer active. So the later claim wins. */
    if (finder->mode == FINDER_FOLLOWS && is_active(option) && finder->chosen == other_option(option)) {
        leave_chosen(finder);
    } else if (finder->mode == FINDER_FOLLOWS) {
        alarm_wake(finder->review);
    }
    choose(finder);
}

static void on_opened(void *context G_GNUC_UNUSED, Connection *conn)
{
    CONNECTION_SEND(conn, WATCH_DUTY, watch_duty, &(Pb__Empty)PB__EMPTY__INIT);
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    HubOption *option = context;
    const HubFinder *finder = option->finder;

    if (frame->body_case == PB__FRAME__BODY_DUTY) {
        take_duty(option, conn, frame->duty->duty);
        return true;
    }
    return option != finder->chosen || finder->handlers->received(finder->context, conn, frame, error);
}

void hub_finder_add_cause(GError **causes, const GError *cause)
{
    g_autoptr(GError) earlier = g_steal_pointer(causes);

    if (earlier == NULL) {
        error_copy(causes, cause);
        return;
    }
    /* The hints are those of the cause that does not go away by itself. */
    const GError *last = error_is(cause, ERROR_RETRY) && !error_is(earlier, ERROR_RETRY) ? earlier : cause;
    const char *first = (last == cause ? earlier : cause)->message;
    error_copy(causes, last);
    error_prefix(causes, "%.*s; ", (int)strcspn(first, "\n"), first);
}

static void on_closed(void *context, Connection *conn, const GError *cause)
{
    HubOption *option = context;
    HubFinder *finder = option->finder;
    g_autoptr(GError) both = NULL;

    option->conn = NULL;
    g_clear_error(&option->cause);
    option->cause = g_error_copy(cause);
    if (option == finder->chosen) {
        finder->chosen = NULL;
        finder->handlers->closed(finder->context, conn, cause);
    } else if (other_option(option)->cause != NULL) {
        hub_finder_add_cause(&both, finder->options[0].cause);
        hub_finder_add_cause(&both, finder->options[1].cause);
        finder->handlers->closed(finder->context, conn, both);
    }
    choose(finder);
}

static void dial(HubOption *option)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, NULL, on_closed, NULL};
    const HubFinder *finder = option->finder;

    option->conn = NULL;
    option->dialer = dialer_new(finder->loop, finder->config, option->address, &finder->identity, &handlers, option);
    dialer_set_is_command(option->dialer);
}

HubFinder *hub_finder_new(Loop *loop, const Config *config, const Identity *identity, FinderMode mode,
                          const ConnectionHandlers *handlers, void *context)
{
    HubFinder *finder = g_new(HubFinder, 1);

    *finder = (HubFinder){loop, config, *identity, mode, handlers, context, .is_patient = true};
    finder->patience = alarm_new(loop, lose_patience, finder);
    finder->review = alarm_new(loop, leave_former_active, finder);
    for (size_t i = 0; i < HUBS_MAX; i++) {
        finder->options[i] = (HubOption){finder, .address = &config->hubs.addresses[i]};
        dial(&finder->options[i]);
    }
    return finder;
}

void hub_finder_free(HubFinder *finder)
{
    for (size_t i = 0; i < HUBS_MAX; i++) {
        dialer_free(finder->options[i].dialer);
        g_clear_error(&finder->options[i].cause);
    }
    alarm_free(finder->patience);
    alarm_free(finder->review);
    g_free(finder);
}
