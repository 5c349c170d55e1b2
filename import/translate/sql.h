/* Pieces of SQL, joined with only the parentheses that they need. */
#pragma once

#include "import/text/importer.h"

/* How tightly the outermost operator binds. */
typedef enum {
    SQL_OR,
    SQL_AND,
    SQL_NOT,
    SQL_COMPARISON,
    SQL_CONCATENATION,
    SQL_SUM,
    SQL_PRODUCT,
    SQL_ATOM,
} SqlLevel;

typedef struct {
    const char *text;
    SqlLevel level;
} Sql;

#define SQL_TRUE ((Sql){"TRUE", SQL_ATOM})
#define SQL_FALSE ((Sql){"FALSE", SQL_ATOM})

bool sql_equal(Sql one, Sql other);
Sql sql_string(Arena *arena, const char *text);
/* The text, for a place that needs at least `level`. */
const char *sql_operand(Arena *arena, Sql sql, SqlLevel level);

/* These leave out TRUE, FALSE and repeats. */
Sql sql_all(Arena *arena, const Sql *parts, size_t count);
Sql sql_any(Arena *arena, const Sql *parts, size_t count);
Sql sql_and(Arena *arena, Sql one, Sql other);
Sql sql_or(Arena *arena, Sql one, Sql other);
Sql sql_not(Arena *arena, Sql sql);
/* Like sql_any() for at least one part, but `a = 1 OR a = 2` becomes `a IN (1, 2)`, so that a var can hold the list. */
Sql sql_any_listed(Arena *arena, const Sql *parts, size_t count);
