/* The names that a source's tables and columns have on a SQL target, and the one function that quotes them. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"
#include "proto/sql_layout.pb-c.h"
#include "target/sql/dialect/dialect.h"

/* trailhub's own tables, and the temporary names of tables and columns, start with this. */
#define SQL_OWN_PREFIX "trailhub_"

/* `public.t` is `t`, and `other.t` is `other_t`. A plain name gets the case in which the database reads it without
 * quotes. These return names as the catalog spells them, without quotes. */
char *sql_table_name(const Dialect *dialect, const char *schema, const char *name);
char *sql_column_name(const Dialect *dialect, const char *name);
char *sql_quote(const Dialect *dialect, const char *name);
/* A text that is equal for two names that the database cannot tell apart. */
char *sql_name_key(const Dialect *dialect, const char *name);
bool sql_names_equal(const Dialect *dialect, const char *left, const char *right);
/* Whether it starts with SQL_OWN_PREFIX, in any case. */
bool sql_name_is_own(const char *name);

/* The name that a layout's table or column has in the catalog now. */
#define SQL_CURRENT_NAME(object) ((object)->current_name[0] != '\0' ? (object)->current_name : (object)->name)
/* The same for a table whose `layout` may be NULL. */
char *sql_table_current_name(const Dialect *dialect, const Pb__SqlLayout *layout, const char *schema, const char *name);

/* Fails with ERROR_PROBLEM if the database cannot have the name of the table or of a column, or two columns collide. */
MUST_CHECK bool sql_names_check(const Dialect *dialect, const Pb__Table *table, GError **error);
/* Fails with ERROR_PROBLEM, because the table `other`, a label, has the name that `table` needs. */
bool sql_names_collide(const Dialect *dialect, const Pb__Table *table, const char *other, GError **error);
