/* A DSN that starts with `sqlite:` or `odbc:`. It may contain a password, so messages show only `place`. */
#pragma once

#include "config/config.h"

typedef enum {
    CLIENT_SQLITE,
    CLIENT_ODBC,
} SqlClientKind;

typedef struct {
    SqlClientKind client;
    char *text;  /* the file's absolute path, or ODBC's connection string */
    char *place; /* "file:line" */
} SqlDsn;

/* Expands its variables and checks it. A relative path starts at the configuration. Fails with ERROR_CONFIG. */
SqlDsn *sql_dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error);
void sql_dsn_free(SqlDsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlDsn, sql_dsn_free)
