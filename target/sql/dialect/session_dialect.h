/* How to recognise a database, set up a session, and read its errors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* PostgreSQL's SQLSTATE for a range of the database's own error numbers. */
typedef struct {
    int first;
    int last; /* 0 if there is only `first` */
    const char *sqlstate;
    const char *hint;
    const char *words; /* if set, the row applies only to a message that contains them */
} NativeError;

/* A query of one integer, which is 0 or NULL if the server has the problem. */
typedef struct {
    const char *sql;
    const char *problem;
    const char *hint;
    bool is_warning;
} SessionCheck;

/* A keyword of an ODBC connection string. The database is known only after connecting, so every connection gets the
 * options of all dialects. ODBC requires a driver to ignore the keywords that it does not know. */
typedef struct {
    const char *keyword;
    const char *value; /* NULL only removes the user's value */
    bool is_default;   /* the DSN may set another value */
} ConnectOption;

/* Each list ends with an entry that is all zero, and may be NULL. */
typedef struct {
    unsigned oldest_version[3];
    const char *const *driver_words; /* its ODBC driver has one of them in its name, and signs its errors with one */
    const char *driver_hint;         /* how to install that driver */
    const char *const *environment;  /* names and values in turn, which that driver reads when it is loaded */
    const ConnectOption *options;
    bool sends_numbers_as_text;
    /* If not 0, a value with a long binding is sent as a short one up to this size, which is much faster. A run with a
     * longer value is never a part of an array. */
    size_t max_short_bytes;

    const char *const *settings; /* statements that run after connecting */
    const SessionCheck *checks;
    const char *identity_sql;
    const char *ping_sql;
    bool releases_savepoints;

    size_t max_parameters;
    size_t max_prepared;
    size_t max_statement_bytes;
    const char *max_statement_sql; /* if the server has a setting for that limit */
    const char *max_statement_hint;

    const NativeError *errors; /* the first row that applies counts */
} SessionDialect;

extern const SessionDialect SQLITE_SESSION;
extern const SessionDialect MARIADB_SESSION;
extern const SessionDialect MYSQL_SESSION;
extern const SessionDialect ORACLE_SESSION;
