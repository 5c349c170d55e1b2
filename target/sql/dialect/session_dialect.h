/* How to recognise a database, set up a session, and read its errors. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_unfinished;
} SessionDialect;

extern const SessionDialect SQLITE_SESSION;
extern const SessionDialect MARIADB_SESSION;
extern const SessionDialect MYSQL_SESSION;
extern const SessionDialect ORACLE_SESSION;
