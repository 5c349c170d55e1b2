/* Makes a Config from the configuration file, or from options. All failures are ERROR_CONFIG. */
#pragma once

#include "config/config.h"

/* An error's message starts with "path:line: ", or with "path: " if the file cannot be read. */
Config *config_load(const char *path, GError **error);

/* The defaults, with `hub` as the hub's address unless it is NULL. */
Config *config_without_file(const char *hub, GError **error);
/* These add the one agent to such a configuration. They fail if `dsn` is NULL. */
MUST_CHECK bool config_add_source(Config *config, const char *name, const char *dsn, GError **error);
MUST_CHECK bool config_add_spoke(Config *config, const char *name, const char *dsn, GError **error);

/* Replaces hub.address. `hub` has one address, or two with a comma between them. */
MUST_CHECK bool config_set_hub(Config *config, const char *hub, GError **error);
/* Makes agents connect to hub.listen instead of hub.address, unless that names a standby too. */
void config_dial_locally(Config *config);
/* Whether they connect to hub.listen, because hub.address and --hub name no other place. */
bool config_dials_locally(const Config *config);
