/* The target's side of `trailhub check`. It runs on the host that has the hub's configuration, and writes nothing. */
#pragma once

#include "target/postgres/check/check_context.h"

typedef struct {
    const ConfigSpoke *spoke;
    char *place;             /* of its dsn */
    char *database_identity; /* NULL if the database was not reached */
    bool is_checked;         /* if not, a finding says why */
    GPtrArray *findings;
} TargetReport;

/* Returns a TargetReport for each configured spoke, in order. `sources` is an array of SourceToCheck. Several servers
 * are checked at the same time, on other threads. */
GArray *check_targets(const Config *config, const GArray *sources);
