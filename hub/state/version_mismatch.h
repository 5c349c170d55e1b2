/* An agent that was turned away for its version of the protocol, so that `status` and `wait` can say so. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Several of an agent's tries. After that it has been stopped, perhaps to be upgraded. */
enum {
    MISMATCH_MS = 10000
};

typedef struct {
    GError *cause; /* NULL once the agent has been admitted */
    int64_t last_ms;
} VersionMismatch;

/* The cause, if the agent has been turned away since then; else NULL. */
static inline const GError *mismatch_since(const VersionMismatch *mismatch, int64_t since_ms)
{
    return mismatch->last_ms >= MAX(since_ms, clock_ms() - MISMATCH_MS) ? mismatch->cause : NULL;
}
