/* A process that runs roles in the foreground until SIGTERM or SIGINT. */
#pragma once

#include "config/config.h"

/* Which roles to run; the arrays, of ConfigSource and ConfigSpoke, may be NULL. */
typedef struct {
    bool hub;
    const GPtrArray *ingests;
    const GPtrArray *captures;
    const GPtrArray *spokes;
    const char *data_dir; /* for a hub: --data-dir, which also overrides the configuration after a reload */
} RoleChoice;

/* Fails only if a role cannot start. */
MUST_CHECK bool daemon_run(const Config *config, const RoleChoice *roles, GError **error);
