/* What a column's values depend on that can change without DDL on its table: the unit of money, and the functions, text
 * search objects and locale libraries that a generated column uses. Takes no locks. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* The columns of expression_objects.sql. */
enum {
    EXPRESSION_RELATION,
    EXPRESSION_ATTNUM,
    EXPRESSION_NAME,
    EXPRESSION_TREE,
    EXPRESSION_OBJECTS,
    EXPRESSION_VERSION
};

/* `hash` can be compared only with an earlier one from the same database. */
typedef void (*DependencyVisitor)(void *context, const Pb__Dependency *dependency, const char *column);

/* Visits each column that has such dependencies, once. `oids` is an array parameter of tables. */
MUST_CHECK bool column_dependencies_read(Database *database, const char *oids, DependencyVisitor visit, void *context,
                                         GError **error);
