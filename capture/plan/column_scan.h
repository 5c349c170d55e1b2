/* Reads the values in one column of a table, a few pages at a time, so that the application's DDL does not wait. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Of typed_columns.sql. */
enum {
    TYPED_PLACE,
    TYPED_COLUMN,
    TYPED_EXPRESSION,
    TYPED_IS_LO,
    TYPED_QUOTED_COLUMN,
    TYPED_TYPE
};

/* An array parameter with the OID of each of the plan's tables. */
GString *table_oids_parameter(const Pb__Plan *plan);
/* Runs typed_columns.sql. `oids` and `types` are array parameters. */
PGresult *column_scan_find(Database *database, const char *oids, const char *types, GError **error);

typedef struct {
    const char *expression; /* gives the values from a row */
    const char *query;      /* selects texts from `part(value)` */
    GHashTable *found;      /* the set that takes copies of those texts */
    guint most;             /* the scan ends once the set has that many */
    bool is_unreadable;     /* set if a leaf is locked, or may not be read */
} ColumnScan;

/* `database` must not be in a transaction. */
MUST_CHECK bool column_scan_run(Database *database, const Pb__Table *table, ColumnScan *scan, GError **error);
