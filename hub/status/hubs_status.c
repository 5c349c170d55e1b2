#include "hub/status/hubs_status.h"

#include "base/clock.h"
#include "hub/state/hub_duty.h"
#include "hub/state/standing.h"

static Pb__HubStatus *hub_status_new(const HubState *hub, bool is_answering)
{
    const ConfigHubs *both = &hub->start_config->hubs;
    const ConfigAddress *other = hub->other.address;
    const ConfigAddress *own = other == &both->addresses[0] ? &both->addresses[1] : &both->addresses[0];
    Pb__HubStatus *status = MESSAGE_NEW(hub_status);

    status->address = other != NULL ? config_format_address(is_answering ? own : other) : config_format_hubs(both);
    status->is_answering = is_answering;
    return status;
}

static void add_unready(Pb__HubStatus *status, const char *source, const char *problem)
{
    if (problem[0] == '\0') {
        return;
    }
    MESSAGE_APPEND(status, unready, g_strdup(source));
    if (status->cause[0] == '\0') {
        message_take_text(&status->cause, g_strdup(problem));
    }
}

/* Only a source with an active hub counts. Without its capture, no hub can be ready for it. */
static void add_source(const HubSource *source, Pb__HubStatus *own, Pb__HubStatus *other)
{
    const char *name = source->config->name;
    const Pb__SourceProgress *theirs = other_hub_source(&source->hub->other, name);

    if (hub_source_is_active(source) && other->absence == NULL) {
        add_unready(other, name, theirs != NULL ? theirs->unreadiness : "its configuration lacks that source");
    } else if (theirs != NULL && theirs->is_active) {
        add_unready(own, name, hub_source_unreadiness(source));
    }
}

void hubs_status_add(const HubState *hub, Pb__Status *status)
{
    if (!config_has_standby(hub->start_config)) {
        return;
    }
    const Pb__HubReport *report = hub->other.report;
    Pb__HubStatus *own = hub_status_new(hub, true);
    Pb__HubStatus *other = hub_status_new(hub, false);

    own->duty = hub_duty(hub);
    if (report == NULL) {
        other->absence = MESSAGE_NEW(absence);
        other->absence->age_us = clock_age_us(hub->other.left_ms);
        other->absence->is_since_start = hub->other.left_ms == hub->started_ms;
        message_take_text(&other->cause, hub->other.cause != NULL ? g_strdup(hub->other.cause->message) : NULL);
    } else if (report->is_active) {
        other->duty = PB__HUB_DUTY__DUTY_ACTIVE;
    } else if (own->duty == PB__HUB_DUTY__DUTY_STANDBY) {
        other->duty = PB__HUB_DUTY__DUTY_WAITING;
    }
    other->has_other_config = hub->other.has_other_config;
    for (size_t i = 0; i < hub->source_count; i++) {
        if (hub->sources[i]->has_capture) {
            add_source(hub->sources[i], own, other);
        }
    }
    MESSAGE_APPEND(status, hubs, own);
    MESSAGE_APPEND(status, hubs, other);
}
