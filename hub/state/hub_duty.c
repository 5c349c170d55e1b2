#include "hub/state/hub_duty.h"

#include "hub/state/standing.h"

unsigned hub_count_agents(const HubState *hub)
{
    unsigned count = 0;

    for (size_t i = 0; i < hub->spoke_count; i++) {
        count += hub->spokes[i]->conn != NULL;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        count += hub->sources[i]->ingest != NULL && hub->sources[i]->ingest->conn != NULL;
    }
    return count;
}

static bool has_capture_connected(const HubState *hub)
{
    bool found = false;

    for (size_t i = 0; i < hub->source_count; i++) {
        found = found || hub->sources[i]->capture.conn != NULL;
    }
    return found;
}

Pb__HubDuty hub_duty(const HubState *hub)
{
    const Pb__HubReport *other = hub->other.report;

    if (!config_has_standby(hub->start_config)) {
        return PB__HUB_DUTY__DUTY_ACTIVE;
    }
    const unsigned agents = hub_count_agents(hub);
    /* If each hub is active for some source, the commands go where the spokes are. */
    if (hub_is_active(hub)) {
        return other != NULL && other->is_active && other->agents > agents ? PB__HUB_DUTY__DUTY_STANDBY
                                                                           : PB__HUB_DUTY__DUTY_ACTIVE;
    }
    /* A capture that is connected here, and has not chosen this hub, has chosen the other. */
    const bool is_standby = other == NULL ? agents == 0 && has_capture_connected(hub)
                                          : other->is_active || other->agents > agents ||
                                                (other->agents == agents && hub->other.goes_first);
    return is_standby ? PB__HUB_DUTY__DUTY_STANDBY : PB__HUB_DUTY__DUTY_WAITING;
}

const char *hub_source_unreadiness(const HubSource *source)
{
    if (source->capture.conn == NULL) {
        return "the capture is not connected to it";
    }
    switch (hub_source_readiness(source)) {
    case PB__READINESS__READY:
        return "";
    case PB__READINESS__CATCHING_UP:
        return "it is catching up";
    case PB__READINESS__LACKS_ROWS:
        return "it is still getting the plan, or filling its row store";
    default:
        return "its routing has stopped";
    }
}

bool hub_check_duty(const HubState *hub, GError **error)
{
    if (hub_duty(hub) != PB__HUB_DUTY__DUTY_STANDBY) {
        return true;
    }
    g_autofree char *other = other_hub_words(&hub->other);
    g_autofree char *both = config_format_hubs(&hub->start_config->hubs);
    error_set(error, ERROR_PROBLEM, "this hub is the standby, and the agents work with %s", other);
    return error_hint(error, "give both addresses, and the command finds the active hub: --hub %s", both);
}
