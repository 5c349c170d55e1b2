/* A target table has one source: finds the tables that two sources of the file would send. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

typedef struct Feeders Feeders;

Feeders *feeders_new(const Config *config);
void feeders_free(Feeders *feeders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feeders, feeders_free)

/* Adds a finding for each CatalogTable that an earlier source has too. */
void feeders_add(Feeders *feeders, const char *source, const GPtrArray *tables, GPtrArray *findings);
/* The same for a source that has not been inspected. If one of its wildcards is on a schema that another source uses,
 * this blocks to read its catalog; otherwise, or if that fails, only the tables that the file names count. */
void feeders_add_unseen(Feeders *feeders, const ConfigSource *source, GPtrArray *findings);

/* For all sources of the file. Fails with ERROR_CONFIG. */
MUST_CHECK bool feeders_vet(const Config *config, GError **error);
