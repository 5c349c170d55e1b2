/* Reads all rows of a table on a SQL target. Memory does not grow with their number. */
#pragma once

#include "target/sql/table/sql_table.h"

/* Each row has a value for each of the source's columns, in normal form. A column that is not written is NULL. */
MUST_CHECK bool sql_read_rows(SqlTarget *target, const SqlTable *table, SqlRowVisitor visit, void *context,
                              GError **error);
/* The same, but only the rows that are selected. */
MUST_CHECK bool sql_read_selected_rows(SqlTarget *target, const SqlTable *table, RowSelection *selection,
                                       SqlRowVisitor visit, void *context, GError **error);
/* For the TargetDriver. */
MUST_CHECK bool sql_scan(Target *target, const TargetTable *table, RowVisitor visit, void *context, GError **error);
MUST_CHECK bool sql_scan_columns(Target *target, const TargetTable *table, const GArray *columns, RowVisitor visit,
                                 void *context, GError **error);
