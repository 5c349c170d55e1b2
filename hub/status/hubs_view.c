#include "hub/status/hubs_view.h"

#include "base/error.h"
#include "base/text.h"

const char *hubs_view_state(const Pb__HubStatus *hub)
{
    if (hub->absence != NULL) {
        return "unreachable";
    }
    if (hub->duty != PB__HUB_DUTY__DUTY_STANDBY) {
        return hub->duty == PB__HUB_DUTY__DUTY_ACTIVE ? "active" : "waiting";
    }
    return hub->n_unready > 0 ? "unready" : "standby";
}

bool hubs_view_is_from_standby(const Pb__Status *status)
{
    return status->n_hubs > 0 && status->hubs[0]->duty == PB__HUB_DUTY__DUTY_STANDBY;
}

bool hubs_view_is_healthy(const Pb__Status *status)
{
    bool is_healthy = true;

    for (size_t i = 0; i < status->n_hubs; i++) {
        is_healthy = is_healthy && status->hubs[i]->absence == NULL && !status->hubs[i]->has_other_config;
    }
    return is_healthy;
}

void hubs_view_summarise(const Pb__Status *status, GString *text)
{
    for (size_t i = 0; i < status->n_hubs; i++) {
        const char *lead = i > 0 ? ", " : text->len > 0 ? "; 2 hubs: " : "2 hubs: ";
        g_string_append_printf(text, "%s%s %s", lead, status->hubs[i]->address, hubs_view_state(status->hubs[i]));
    }
}

json_t *hubs_view_json(const Pb__Status *status)
{
    json_t *hubs = json_array();

    for (size_t i = 0; i < status->n_hubs; i++) {
        const Pb__HubStatus *hub = status->hubs[i];
        json_t *unready = json_array();
        for (size_t k = 0; k < hub->n_unready; k++) {
            json_array_append_new(unready, json_string(hub->unready[k]));
        }
        json_array_append_new(hubs, json_pack("{s:s, s:s, s:b, s:o, s:b}", "address", hub->address, "state",
                                              hubs_view_state(hub), "answered", hub->is_answering, "unready_sources",
                                              unready, "other_configuration", hub->has_other_config));
    }
    return hubs;
}

static char *describe_absence(const Pb__HubStatus *hub)
{
    g_autofree char *age = text_duration((double)hub->absence->age_us / G_USEC_PER_SEC);

    return g_strdup_printf("the hub at %s has been unreachable for %s%s%s%s" HINT_LEAD
                           "start it, or check the network between the hubs; it catches up by itself",
                           hub->address, hub->absence->is_since_start ? "at least " : "", age,
                           hub->cause[0] != '\0' ? ": " : "", hub->cause);
}

static char *describe_unready(const Pb__HubStatus *hub)
{
    g_autofree char *sources = text_list(&(GPtrArray){(void **)hub->unready, (guint)hub->n_unready}, TEXT_LIST_BRIEF);

    return g_strdup_printf("the hub at %s is not ready to take over %s: %s" HINT_LEAD
                           "if this lasts, look at that hub's log",
                           hub->address, sources, hub->cause);
}

static void notify(HubNoticeHandler handler, void *context, bool is_warning, const char *kind, char *message)
{
    handler(context, is_warning, kind, message);
    g_free(message);
}

void hubs_view_notices(const Pb__Status *status, HubNoticeHandler handler, void *context)
{
    for (size_t i = 0; i < status->n_hubs; i++) {
        const Pb__HubStatus *hub = status->hubs[i];
        if (hub->absence != NULL) {
            notify(handler, context, true, "hub_unreachable", describe_absence(hub));
        }
        if (hub->n_unready > 0) {
            notify(handler, context, true, "hub_unready", describe_unready(hub));
        }
        if (hub->has_other_config) {
            notify(handler, context, true, "hub_configuration",
                   g_strdup_printf("the hub at %s uses other tables, rules or spokes than the hub at %s" HINT_LEAD
                                   "give both the same sources and spokes, and run: trailhub reload",
                                   hub->address, status->hubs[0]->address));
        }
        if (!hub->is_answering && hubs_view_is_from_standby(status)) {
            notify(
                handler, context, false, "hub_standby",
                g_strdup_printf("this hub is the standby; the hub at %s reports on sources and spokes", hub->address));
        }
    }
}
