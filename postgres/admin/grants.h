/* Missing rights, as findings with the statements that grant them. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"

/* `sql` gives a row for each right that is missing: a complaint that objects can follow ("hub may not read"), the
 * object, and a statement that mends it. Rows with one complaint must be adjacent, and become one finding. */
MUST_CHECK bool grants_check(Database *database, const char *sql, const char *const *parameters, const char *place,
                             GPtrArray *findings, GError **error);
/* The same `sql`, but any row fails it with ERROR_PROBLEM: the first complaint, and all the statements as one hint. */
MUST_CHECK bool grants_require(Database *database, const char *sql, const char *const *parameters, GError **error);
