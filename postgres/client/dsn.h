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
Dsn *dsn_from_text(const char *text, const char *place, GError **error);
void dsn_free(Dsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dsn, dsn_free)

/* As a file may have it: keywords and values, with a variable such as ${<prefix>PASSWORD} for each secret, whose name
 * is added to `variables`. Nothing is taken from libpq's environment or files. */
char *dsn_without_secrets(const Dsn *dsn, const char *prefix, GPtrArray *variables);
