/* The target's side of `trailhub check`, as far as it is the same for every driver. It runs on the host that has the
 * hub's configuration, and writes nothing. */
#pragma once

#include "base/latch.h"
#include "target/check/target_findings.h"

typedef struct SourceSummary SourceSummary;

/* What one source would send to the target. */
typedef struct {
    const ConfigSource *configured;
    const char *database_identity;
    const GPtrArray *tables;    /* of Pb__Table, as spokes get them */
    GHashTable *unique_indexes; /* as in its SourceSummary */
    const SourceSummary *summary;
} SourceToCheck;

/* One driver's part. `sources` is an array of SourceToCheck. The last three run on any thread. */
typedef struct {
    /* Reports what the configuration asks for and the driver cannot do, without a connection. May be NULL. */
    void (*check_settings)(const GArray *sources, TargetReport *report);
    void *(*resolve_dsn)(const Config *config, const ConfigDsn *configured, GError **error);
    GDestroyNotify free_dsn;
    /* A text that is equal for the DSNs of one server. */
    char *(*server_of)(const void *dsn);
    void *(*connect)(const void *dsn, Latch *latch, GError **error);
    /* Also sets the report's `database_identity`. Fails only if it cannot go on. */
    bool (*check)(void *connection, const GArray *sources, TargetReport *report, GError **error);
    GDestroyNotify disconnect;
} TargetChecker;

typedef const TargetChecker *(*CheckerChoice)(const ConfigSpoke *spoke);

/* Returns a TargetReport for each configured spoke, in order. Several servers are checked at the same time, on other
 * threads. */
GArray *check_targets(const Config *config, const GArray *sources, CheckerChoice choose);
