/* One source's trail to one spoke, and when a spoke is dropped from it. Private to hub/route/spoke_trails.c. */
#pragma once

#include "trail/block_builder.h"
#include "trail/writer.h"

typedef struct {
    char *spoke;
    TrailWriter *writer;
    BlockBuilder builder;
    bool is_served;
    bool is_excused;    /* its spoke loads, or works off what came meanwhile, or may have been when the hub started */
    int64_t working_ms; /* when its spoke was last seen to load, to read on, or to lack nothing */
} SpokeTrail;

/* Purges each Lane, all of which lie in `directory`. Drops a spoke that is further behind than the cap, and while the
 * disk is at its floor, those that are away or stuck, if that makes room. A dropped spoke is loaded afresh. */
MUST_CHECK bool spoke_retention_purge(const GPtrArray *lanes, const char *directory, const ConfigTrail *config,
                                      GError **error);

/* Syncs each Lane's trail; where there are many, on a few threads at once. */
MUST_CHECK bool lanes_sync(const GPtrArray *lanes, GError **error);
