/* Rows in a target's table that are the site's own. A load must not delete them unasked. */
#pragma once

#include "target/postgres/table/relation.h"

/* Rows that an extension has put into its own table do not count, because the source's table has them too. */
MUST_CHECK bool local_rows_exist(Database *database, const PgRelation *relation, bool *has_rows, GError **error);
/* Fails with ERROR_PROBLEM if a SELECT of the table also returns rows of an inheritance child that is not replicated.
 */
MUST_CHECK bool local_rows_check_children(Target *target, const PgRelation *relation, GError **error);
