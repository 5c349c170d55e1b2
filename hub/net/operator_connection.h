/* The hub's end of a connection to a command. That is the operator's, or a site's `status`. */
#pragma once

#include "hub/state/hub_state.h"

/* Starts as zero, except for the first two members. */
typedef struct {
    HubState *hub;
    Connection *conn; /* borrowed */
    bool has_requested;
    bool knows_both_hubs; /* it is told this hub's duty, and chooses by that */
} OperatorConnection;

MUST_CHECK bool operator_connection_take(OperatorConnection *command, const Pb__Frame *frame, GError **error);
/* Call this when hub_duty() has changed. A standby ends the commands that it can no longer finish. */
void operator_connection_take_duty(OperatorConnection *command);
