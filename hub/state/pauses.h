/* The agents that the operator has paused. Each pause is a file, so it survives a restart. For the event loop's
 * thread. */
#pragma once

#include "certs/identity.h"
#include "config/config.h"
#include "net/pause.h"

typedef struct Pauses Pauses;

Pauses *pauses_open(const Config *config, GError **error);
void pauses_close(Pauses *pauses);

bool pauses_contain(const Pauses *pauses, Role role, const char *name);
/* As the agent and the other hub are told it. */
Pause pauses_get(const Pauses *pauses, const Identity *agent);
/* An array of Identity: the agents that are paused. With a standby, also those that have been. */
GArray *pauses_agents(const Pauses *pauses);
/* Fails if the agent is paused. The hint has the command that resumes it. */
MUST_CHECK bool pauses_check(const Pauses *pauses, Role role, const char *name, GError **error);

/* For the operator's command. Like all changes, it returns when the change is on disk. */
MUST_CHECK bool pauses_set(Pauses *pauses, const Identity *agent, bool is_paused, GError **error);
/* For what the other hub or the agent knows. It is ignored unless it is newer. */
MUST_CHECK bool pauses_merge(Pauses *pauses, const Identity *agent, Pause pause, GError **error);
/* Ends the pause of each agent that is no longer configured. Otherwise a new agent of that name would start paused.
 * `before` is NULL at the hub's start. */
void pauses_drop_unconfigured(Pauses *pauses, const Config *before, const Config *config);
/* The same for one agent, while the hub is not running. */
MUST_CHECK bool pauses_forget(const Config *config, const Identity *agent, GError **error);
