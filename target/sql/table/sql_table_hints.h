/* Hints that make an existing table on a SQL target fit. Each adds one to an error that is set, and returns false. */
#pragma once

#include "target/sql/table/sql_table.h"

/* Where the database cannot make a change, these advise to let the spoke create the table. */
bool sql_hint_fix_column(const Dialect *dialect, const SqlTable *table, const SqlColumnInfo *column, ColumnFix fix,
                         GError **error);
bool sql_hint_drop_index(const Dialect *dialect, const SqlTable *table, const SqlIndexInfo *index, GError **error);
bool sql_hint_create_again(const Dialect *dialect, const SqlTable *table, GError **error);
/* Adds the source's column of that index under the name `name`. First drops the target's column, if there is one. */
bool sql_hint_add_column(const Dialect *dialect, const SqlTable *table, uint32_t index, const char *name,
                         GError **error);
