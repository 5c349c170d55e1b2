/* A connection string, ready for libpq. It may hold a password: only `place` goes into messages. */
#pragma once

#include "config/config.h"

typedef struct {
    char *text;
    char *place; /* "file:line" */
    bool has_several_hosts;
} Dsn;

/* Expands and checks it. Fails with ERROR_CONFIG. */
Dsn *dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error);
void dsn_free(Dsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dsn, dsn_free)
