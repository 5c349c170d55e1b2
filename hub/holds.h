/* The agents that the operator has paused. Each is a file, so that it lasts across restarts. For the loop's thread. */
#pragma once

#include "base/error.h"
#include "certs/identity.h"

typedef struct Holds Holds;

Holds *holds_open(const char *directory, GError **error);
void holds_close(Holds *holds);

bool holds_has(const Holds *holds, Role role, const char *name);
/* Returns once it is on disk. */
MUST_CHECK bool holds_set(Holds *holds, Role role, const char *name, bool is_held, GError **error);
