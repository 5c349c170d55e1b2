/* A spool is a temporary trail with one spoke's part of a snapshot. The hub keeps it until the spoke subscribes to it,
 * or no longer needs it. */
#pragma once

#include "trail/trail.h"

/* One spoke's spools from one source. */
typedef struct {
    GArray *waiting;   /* the spools that the spoke has not subscribed to */
    uint64_t snapshot; /* the last that had rows for the spoke */
    uint64_t sequence; /* of that snapshot's cut */
    bool is_pending;   /* the spoke has neither passed that cut nor disconnected */
} SpokeSpools;

SpokeSpools *spools_new(void);
/* Discards the spools that are left. */
void spools_free(SpokeSpools *spools);

/* `digests` may be NULL. */
void spools_add(SpokeSpools *spools, const Pb__Cut *cut, uint64_t sequence, Trail *rows, Trail *digests);
/* Removes the spool and returns a reference to it, or returns NULL. */
Trail *spools_take(SpokeSpools *spools, uint64_t name);
void spools_discard(SpokeSpools *spools, uint64_t snapshot);

typedef struct {
    uint64_t passed; /* the sequence that the spoke has reached */
    bool is_connected;
    Consumer consumer;
    uint64_t most_kept_bytes; /* for a spoke that is away */
} SpoolReader;

/* Discards the spools that the spoke will not read. */
void spools_review(SpokeSpools *spools, const SpoolReader *reader);
