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

/* Whether the DSN has one of these prefixes, which may also come from a variable. */
bool sql_dsn_is_meant(const ConfigDsn *configured);
/* Expands its variables and checks it. A relative path starts at the configuration. Fails with ERROR_CONFIG. */
SqlDsn *sql_dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error);
/* A text that is equal for the DSNs that name one server in the same way. */
char *sql_dsn_server(const SqlDsn *dsn);
void sql_dsn_free(SqlDsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlDsn, sql_dsn_free)
