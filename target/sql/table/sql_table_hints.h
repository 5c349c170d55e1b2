/* The texts of hints that make an existing table on a SQL target fit. No I/O. */
#pragma once

#include "target/sql/table/sql_table_types.h"

/* Where the database cannot make a change, these advise to let the spoke create the table. */
char *sql_hint_fix_column(const Dialect *dialect, const SqlTable *table, const SqlColumnInfo *column, ColumnFix fix);
char *sql_hint_drop_index(const Dialect *dialect, const SqlTable *table, const SqlIndexInfo *index);
char *sql_hint_create_again(const Dialect *dialect, const SqlTable *table);
/* Adds the source's column of that index under the name `name`. First drops the target's column, if there is one. */
char *sql_hint_add_column(const Dialect *dialect, const SqlTable *table, uint32_t index, const char *name);

/* A quoted name for a new object: the start of the table's name, and a short suffix. */
char *sql_hint_name(const Dialect *dialect, const SqlTable *table, const char *suffix);
