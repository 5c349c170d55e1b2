/* One source's trail to one spoke, and the rules for dropping a spoke's backlog. Only spoke_trails.c uses it. */
#pragma once

#include "trail/block_builder.h"
#include "trail/writer.h"

typedef struct {
    char *spoke;
    TrailWriter *writer;
    BlockBuilder builder;
    bool is_served;      /* the last cut lists the spoke */
    bool may_exceed_cap; /* the spoke is loading or catching up after a load, or may have been at the hub's start */
    int64_t active_ms;   /* when the spoke last loaded, read, or was up to date */
} SpokeTrail;

/* Purges each SpokeTrail. All are in `directory`. Drops the backlog of a spoke that is more than trail.max_size behind.
 * While the disk is full, also drops those of absent or stuck spokes, if that frees enough space. A dropped spoke has
 * its tables copied again. */
MUST_CHECK bool spoke_retention_purge(const GPtrArray *trails, const char *directory, const ConfigTrail *config,
                                      GError **error);
