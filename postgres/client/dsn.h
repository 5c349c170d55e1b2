/* A connection string for libpq. It may contain a password, so messages show only `place`. */
#pragma once

#include "config/config.h"

typedef struct {
    char *text;
    char *place; /* "file:line" */
    bool has_several_hosts;
} Dsn;

/* Expands its variables and checks it. Fails with ERROR_CONFIG. */
Dsn *dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error);
Dsn *dsn_from_text(const char *text, const char *place, GError **error);
void dsn_free(Dsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dsn, dsn_free)

/* A Dsn for each of several hosts, whether it is a primary or a standby. Its `place` is the host and port. The array
 * owns them, and is empty if the DSN has only one host. */
GPtrArray *dsn_split_hosts(const Dsn *dsn);

/* The DSN as keywords and values, for a configuration. Each secret is replaced by a variable such as
 * ${<prefix>PASSWORD}, whose name is added to `variables`. Nothing is taken from libpq's environment or files. */
char *dsn_without_secrets(const Dsn *dsn, const char *prefix, GPtrArray *variables);
