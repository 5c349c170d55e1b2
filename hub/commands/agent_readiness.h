/* Whether an agent is ready for `wait` or `verify`, and if not, why. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct {
    bool is_offline; /* from the hub or from its target */
    bool is_stopped;
    bool has_reached; /* this and the next are by its last report, even if it is offline */
    bool needs_load;
    const char *activity; /* to tell the operator why it is not ready, such as "is loading" */
    const char *cause;    /* may be empty */
} SpokeReadiness;

/* Whether the spoke is ready at `sequence` of the source. The strings are valid until the next report. */
SpokeReadiness spoke_readiness(const HubSource *source, const HubSpoke *spoke, uint64_t sequence);

/* The operator may just have fixed what stopped an agent. So a command asks the agent to try again, and only gives up
 * if that try fails too. This table has a reference to each Connection that was asked, and the token of its try. */
GHashTable *agent_retries_new(void);
/* Asks only once over each connection. */
void agent_retries_ask(GHashTable *retries, HubState *hub, Connection *agent);
/* Whether the agent was asked, and has stopped again. */
bool agent_retries_failed(GHashTable *retries, const Connection *agent, const Pb__Report *report);
