/* Compares a source's table with what the target's catalog says. No I/O. */
#pragma once

#include "proto/sql_layout.pb-c.h"
#include "target/sql/table/sql_table_types.h"

/* Takes over `info`. `layout` may be NULL. */
SqlTable *sql_table_match(const SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *layout,
                          SqlTableInfo *info);

/* The layout's entry for a column of the source's, or NULL. `layout` may be NULL. */
const Pb__SqlLayoutColumn *sql_layout_column_of(const Pb__SqlLayout *layout, const Pb__Table *table,
                                                const Pb__Column *column);
/* The index of the source's column that is written to the target's column `name`. Negative if there is none. */
int64_t sql_table_source_column(const SqlTable *table, const char *name);
/* The first of the dialect's names for a row's ID that is not among `columns`, or NULL. */
const char *sql_free_row_id(const Dialect *dialect, const GPtrArray *columns);
