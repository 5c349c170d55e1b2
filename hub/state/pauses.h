/* The agents that the operator has paused. Each is a file, so that it lasts across restarts. For the loop's thread. */
#pragma once

#include "base/error.h"
#include "certs/identity.h"
#include "config/config.h"

typedef struct Pauses Pauses;

Pauses *pauses_open(const char *directory, GError **error);
void pauses_close(Pauses *holds);

bool pauses_contain(const Pauses *holds, Role role, const char *name);
/* Fails for one that is paused, with the command that resumes it. */
MUST_CHECK bool pauses_check(const Pauses *holds, Role role, const char *name, GError **error);
/* Returns once it is on disk. */
MUST_CHECK bool pauses_set(Pauses *holds, Role role, const char *name, bool is_held, GError **error);
/* Ends the pause of each agent that the file no longer has, lest a later one of that name begin paused. Logs a failure.
 */
void pauses_drop_unconfigured(Pauses *holds, const Config *config);
/* The same for one agent, in the files of a hub that does not run. */
MUST_CHECK bool pauses_forget(const char *data_dir, const Identity *agent, GError **error);
