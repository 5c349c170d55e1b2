/* The agents that the operator has paused. Each pause is a file, so it survives a restart. For the event loop's
 * thread. */
#pragma once

#include "base/error.h"
#include "certs/identity.h"
#include "config/config.h"

typedef struct Pauses Pauses;

Pauses *pauses_open(const char *directory, GError **error);
void pauses_close(Pauses *pauses);

bool pauses_contain(const Pauses *pauses, Role role, const char *name);
/* Fails if the agent is paused. The hint has the command that resumes it. */
MUST_CHECK bool pauses_check(const Pauses *pauses, Role role, const char *name, GError **error);
/* Returns when the change is on disk. */
MUST_CHECK bool pauses_set(Pauses *pauses, Role role, const char *name, bool is_paused, GError **error);
/* Ends the pause of each agent that is no longer configured. Otherwise a new agent of that name would start paused. */
void pauses_drop_unconfigured(Pauses *pauses, const Config *config);
/* The same for one agent, while the hub is not running. */
MUST_CHECK bool pauses_forget(const char *data_dir, const Identity *agent, GError **error);
