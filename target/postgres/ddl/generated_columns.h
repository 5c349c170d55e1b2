/* Checks that a target would give a generated column the same values as the source. Writes nothing. Needs an open
 * transaction, which a failure may abort. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Before a load: removes from `source` each expression that calls a user's function, if the source sends the values and
 * a spoke created the column. */
MUST_CHECK bool generated_prefer_sent(Target *target, const Pb__Table *table, Pb__TableDefinition *source,
                                      GError **error);

/* For an existing table: fails with ERROR_PROBLEM if it generates one of the source's columns in another way. */
MUST_CHECK bool generated_check(Database *database, const Pb__Table *table, const Pb__TableDefinition *source,
                                GError **error);

/* The same for a table that was just created from `source`, where only the functions' bodies can differ. */
MUST_CHECK bool generated_check_created(Database *database, const Pb__Table *table, const Pb__TableDefinition *source,
                                        GError **error);

/* Returns the expression of `column` as this database parses it, in a form that is only for comparing. Only constants
 * are evaluated. */
char *generated_read_expression(Database *database, const Pb__TableDefinition *definition,
                                const Pb__ColumnDefinition *column, GError **error);

/* For a column that the target cannot generate, for the reason `why`: fails with ERROR_PROBLEM unless the source sends
 * its values. No I/O. */
MUST_CHECK bool generated_check_sent(const Pb__Table *table, const Pb__ColumnDefinition *column, const char *why,
                                     GError **error);

/* If the source does not send some column, raises `*attnum` to the target's last column that has dependencies. */
MUST_CHECK bool generated_find_last_dependent(Target *target, const Pb__Table *table, uint32_t *attnum, GError **error);

/* Adds a hint that tells how to stop generating the column. Returns false. No I/O. */
bool generated_hint_stop(const Pb__Table *table, const Pb__ColumnDefinition *column, GError **error);
