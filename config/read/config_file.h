/* Makes a Config from the configuration file, or from options. */
#pragma once

#include "config/config.h"

/* Fails with ERROR_CONFIG and a message that starts with "path:line: ", or "path: " if the file cannot be read. */
Config *config_load(const char *path, GError **error);
/* All defaults, but for the hub's address unless that is NULL. */
Config *config_without_file(const char *hub, GError **error);
/* Give a configuration without a file its one agent. `dsn` may be NULL. */
MUST_CHECK bool config_add_source(Config *config, const char *name, const char *dsn, GError **error);
MUST_CHECK bool config_add_spoke(Config *config, const char *name, const char *dsn, GError **error);
/* Has agents dial the address that the hub listens on. */
void config_dial_locally(Config *config);
