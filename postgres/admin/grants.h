/* Reports missing privileges, with the statements that grant them. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"

/* `sql` returns a row for each missing privilege: the start of a message ("hub may not read"), the object, and the
 * GRANT. Rows with the same message must be adjacent, and become one finding. */
MUST_CHECK bool grants_check(Database *database, const char *sql, const char *const *parameters, const char *place,
                             GPtrArray *findings, GError **error);
/* For the same `sql`: fails with ERROR_PROBLEM if there is any row. The hint has all the statements. */
MUST_CHECK bool grants_require(Database *database, const char *sql, const char *const *parameters, GError **error);
