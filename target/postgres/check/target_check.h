/* Checks the spokes' targets from the host of the hub's file, before anything runs. Read-only. */
#pragma once

#include "target/postgres/check/check_context.h"

typedef struct {
    const ConfigSpoke *spoke;
    char *place;       /* of its dsn */
    char *whereabouts; /* of its database; NULL if that was not reached */
    bool is_checked;   /* if not, a finding says why */
    GPtrArray *findings;
} TargetReport;

/* An array that owns a Visit for each of the file's spokes, in order. Servers are visited at the same time, on other
 * threads. `offers` is an array of Offer. */
GArray *check_targets(const Config *config, const GArray *sources);
