/* A table's row security and its policies, as a target can have them. */
#pragma once

#include "postgres/client/rows.h"
#include "proto/plan.pb-c.h"

/* If a target could not evaluate a policy as the source does, the policy has an obstacle instead of its expressions.
 * Waits if the table is locked against reading. */
Pb__RowSecurity *row_security_read(Database *database, const Pb__Table *table, GError **error);
/* The same from the rows of row_security.sql; NULL if there are none. No I/O. */
Pb__RowSecurity *row_security_from(const Rows *rows, const Pb__Table *table);

/* The CREATE POLICY statement. A policy with an obstacle lets no row pass. No I/O. */
char *row_policy_sql(const Pb__Table *table, const Pb__RowPolicy *policy);
