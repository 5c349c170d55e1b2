/* How `status`, the dashboard and the metrics show a hub and its standby. No I/O. */
#pragma once

#include "proto/status.pb-c.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* "active", "standby", "unready", "waiting" or "unreachable". */
const char *hubs_view_state(const Pb__HubStatus *hub);
/* Whether the report comes from a standby. Then it has no agents. */
bool hubs_view_is_from_standby(const Pb__Status *status);
/* Whether each hub is reachable and has the same configuration. True for a single hub. */
bool hubs_view_is_healthy(const Pb__Status *status);

/* Appends such as "; 2 hubs: a:7809 active, b:7809 standby", unless there is only one. */
void hubs_view_summarise(const Pb__Status *status, GString *text);
/* An array with an object for each hub. Empty for a single hub. */
json_t *hubs_view_json(const Pb__Status *status);

typedef void (*HubNoticeHandler)(void *context, bool is_warning, const char *kind, const char *message);

/* Calls the handler for each thing that is wrong with the hubs, or worth knowing. */
void hubs_view_notices(const Pb__Status *status, HubNoticeHandler handler, void *context);
