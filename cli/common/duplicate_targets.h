/* Finds target tables that two sources would both write to, which is not allowed. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

/* Returns the `targets` for the functions below: a map from a target table to the first source that uses it. */
GHashTable *duplicate_targets_new(void);

/* Adds a finding for each CatalogTable whose target an earlier source already uses. */
void duplicate_targets_add(GHashTable *targets, const char *source, const GPtrArray *tables, GPtrArray *findings);
/* The same for a source whose catalog has not been read. If it has a wildcard on a schema that another source uses,
 * this blocks to read the catalog. Otherwise, or if that fails, only the tables named in the configuration count. */
void duplicate_targets_add_unchecked(GHashTable *targets, const Config *config, const ConfigSource *source,
                                     GPtrArray *findings);

/* Checks all sources. Fails with ERROR_CONFIG. */
MUST_CHECK bool duplicate_targets_check(const Config *config, GError **error);
