#include "hub/commands/reload_other.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/operator_request.h"

enum {
    FOLLOW_MS = 15000
};

typedef struct {
    OperatorRequest request;
    int64_t deadline_ms;
} OtherReload;

void reload_other_start(HubState *hub, Connection *conn)
{
    OtherReload *reload = request_new(sizeof(OtherReload), REQUEST_OTHER_RELOAD, NULL, hub, conn);

    reload->deadline_ms = clock_ms() + FOLLOW_MS;
}

/* A hub that is down must not block a change of the rules, so that is only a warning. */
static void review(OtherReload *reload)
{
    const OtherHub *other = &reload->request.hub->other;
    g_autofree char *words = other_hub_words(other);
    g_autoptr(GError) problem = NULL;

    if (other->report == NULL) {
        error_set(&problem, ERROR_RETRY, "warning: %s was not reached, so it has not reloaded", words);
        error_hint(&problem, "make the same change in its file; it then reloads when the hubs meet again");
        request_notify(&reload->request, problem->message);
        request_finish(&reload->request, NULL);
    } else if (!other->has_other_config) {
        request_finish(&reload->request, NULL);
    } else if (clock_ms() >= reload->deadline_ms) {
        error_set(&problem, ERROR_PROBLEM, "this hub has reloaded, but %s has not", words);
        error_hint(&problem, "look at its log, and check that its file has the same sources and spokes");
        log_error("hub", "uses another configuration than the other hub", problem);
        request_finish(&reload->request, problem);
    } else {
        request_note(&reload->request, "the other", "hub", "is reloading", "");
    }
}

void reload_other_review(HubState *hub)
{
    g_autoptr(GList) reloads = requests_of_kind(hub, REQUEST_OTHER_RELOAD);

    for (const GList *each = reloads; each != NULL; each = each->next) {
        review(each->data);
    }
}
