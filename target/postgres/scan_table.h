/* Reads all rows of a table, as the source would print them. */
#pragma once

#include "target/postgres/table/relation.h"

/* The driver's scan(). */
MUST_CHECK bool scan_table(Target *target, const TargetTable *target_table, RowVisitor visit, void *context,
                           GError **error);
/* The driver's scan_columns(). */
MUST_CHECK bool scan_table_columns(Target *target, const TargetTable *table, const GArray *columns, RowVisitor visit,
                                   void *context, GError **error);
/* Replaces the rows of `places`, a table with the columns (oid, tid), by the places of the rows that are selected. */
MUST_CHECK bool scan_table_select(Target *target, const PgRelation *relation, RowSelection *selection,
                                  const char *places, GError **error);
