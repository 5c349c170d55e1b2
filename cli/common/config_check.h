/* Checks of the hub's configuration that need no database. All fail with ERROR_CONFIG. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

MUST_CHECK bool config_check_has_sources(const Config *config, GError **error);
/* Adds a finding if the source lists no tables, and those of feed_config_check_migration(). */
void config_check_tables(const Config *config, const ConfigSource *source, GPtrArray *findings);
/* Checks that there are sources, that each lists tables, and that every rule parses and has its vars. */
MUST_CHECK bool config_check_rules(const Config *config, GError **error);
/* Checks that every source and spoke has a valid DSN. */
MUST_CHECK bool config_check_dsns(const Config *config, GError **error);
