/* Creates the tables of a spoke's own, and finds what the site has added to them. */
#pragma once

#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/ddl/sql_layout.h"
#include "target/sql/session/sql_target.h"

/* What follows the name in CREATE TABLE. `definition` may be NULL. */
char *sql_own_table_body(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition,
                         const Pb__SqlLayout *layout);
/* For a load. Creates the table with its primary key, and marks all of `layout` as the spoke's own. The table may have
 * a current name until the commit. It replaces the table of its name if `replaces`. It may commit in place first. */
MUST_CHECK bool sql_own_table_create(SqlTarget *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                                     Pb__SqlLayout *layout, bool replaces, GError **error);

/* Something of the site's that would be dropped with the table, such as "column note". NULL if there is none. */
char *sql_own_table_find_addition(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *info);
/* Sets `*loss` to that, or to something else that another table under its name would lack. */
MUST_CHECK bool sql_own_table_find_loss(SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *info,
                                        char **loss, GError **error);
