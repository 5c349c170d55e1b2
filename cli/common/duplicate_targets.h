/* A target table has one source: finds the tables that two sources of the file would send. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

typedef struct DuplicateTargets DuplicateTargets;

DuplicateTargets *duplicate_targets_new(const Config *config);
void duplicate_targets_free(DuplicateTargets *feeders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DuplicateTargets, duplicate_targets_free)

/* Adds a finding for each CatalogTable that an earlier source has too. */
void duplicate_targets_add(DuplicateTargets *feeders, const char *source, const GPtrArray *tables, GPtrArray *findings);
/* The same for a source that has not been inspected. If one of its wildcards is on a schema that another source uses,
 * this blocks to read its catalog; otherwise, or if that fails, only the tables that the file names count. */
void duplicate_targets_add_unseen(DuplicateTargets *feeders, const ConfigSource *source, GPtrArray *findings);

/* For all sources of the file. Fails with ERROR_CONFIG. */
MUST_CHECK bool duplicate_targets_check(const Config *config, GError **error);
