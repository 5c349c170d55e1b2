/* What can be checked of the hub's file without any database. All fail with ERROR_CONFIG. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

MUST_CHECK bool vet_has_sources(const Config *config, GError **error);
/* Adds a finding if the source lists no tables. */
void vet_tables(const Config *config, const ConfigSource *source, GPtrArray *findings);

/* That it has sources, that each lists tables, and that every rule parses and finds its vars. */
MUST_CHECK bool vet_rules(const Config *config, GError **error);
/* That every source and spoke has a DSN that can be read. */
MUST_CHECK bool vet_dsns(const Config *config, GError **error);
