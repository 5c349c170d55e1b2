/* Whether the operator has paused an agent. With two hubs, each pause and resume gets a higher version. So the hubs and
 * the agent can tell each other what they know in any order, and the last command wins. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    PAUSE_UNVERSIONED = 0, /* from a hub without a standby, which is always right */
    PAUSE_FIRST_VERSION = 1
};

typedef struct {
    bool is_paused;
    int64_t version;
} Pause;

/* If the versions are equal, a pause wins. */
static inline bool pause_is_newer(Pause pause, Pause other)
{
    return pause.version > other.version || (pause.version == other.version && pause.is_paused && !other.is_paused);
}

/* Whether an agent that has `held` obeys a hub that tells it `told`. That hub may have missed the last command. */
static inline bool pause_overrides(Pause told, Pause held)
{
    return told.version == PAUSE_UNVERSIONED || pause_is_newer(told, held);
}

/* A pause is stored as the file `paused`, and its end as the file `resumed`. Each holds the version. Without either
 * file, the agent is not paused. Never returns PAUSE_UNVERSIONED. */
Pause pause_read(const char *paused, const char *resumed);
/* Returns when it is on disk. The end of an unversioned pause needs no disk space. */
MUST_CHECK bool pause_write(const char *paused, const char *resumed, Pause pause, GError **error);
