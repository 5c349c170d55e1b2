/* A table's row security and its policies, as a target can have them. */
#pragma once

#include "postgres/client/rows.h"
#include "proto/plan.pb-c.h"

/* A policy that a target could not judge as the source does has an obstacle in place of its expressions. Waits for a
 * lock that keeps the table from being read. */
Pb__RowSecurity *row_security_read(Database *database, const Pb__Table *table, GError **error);
/* The same from what row_security.sql gives; NULL if that has no row. No I/O. */
Pb__RowSecurity *row_security_from(const Rows *rows, const Pb__Table *table);

/* CREATE POLICY. One with an obstacle lets no row pass. No I/O. */
char *row_policy_sql(const Pb__Table *table, const Pb__RowPolicy *policy);
