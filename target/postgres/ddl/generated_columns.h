/* Whether a target would give a generated column the source's values. Read-only, and within a transaction, which a
 * failure may leave aborted. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Before a load of a table that a spoke creates or has claimed: takes out of `source` each expression that is not built
 * in, if the source sends its values and the column is a spoke's own. */
MUST_CHECK bool generated_prefer_sent(Target *target, const Pb__Table *table, Pb__TableDefinition *source,
                                      GError **error);

/* For a table that exists: fails with ERROR_PROBLEM if it generates one of the source's columns in another way. */
MUST_CHECK bool generated_check(Database *database, const Pb__Table *table, const Pb__TableDefinition *source,
                                GError **error);

/* The same for one that was just created from `source`, in which only the functions behind the names can differ. */
MUST_CHECK bool generated_check_created(Database *database, const Pb__Table *table, const Pb__TableDefinition *source,
                                        GError **error);

/* The expression of `column` as this database reads it over the columns of `definition`, in a spelling that is good
 * only for comparing. Nothing is evaluated but constants. */
char *generated_read_expression(Database *database, const Pb__TableDefinition *definition,
                                const Pb__ColumnDefinition *column, GError **error);

/* For a table that is to be created without the expression of `column`, because of `why`: fails with ERROR_PROBLEM
 * unless the source sends its values. No I/O. */
MUST_CHECK bool generated_check_sent(const Pb__Table *table, const Pb__ColumnDefinition *column, const char *why,
                                     GError **error);

/* If the source does not send some column: raises `*attnum` to that of the target's last one with dependencies. */
MUST_CHECK bool generated_find_last_dependent(Target *target, const Pb__Table *table, uint32_t *attnum, GError **error);

/* Adds the hint that has the target stop generating the column. Returns false. No I/O. */
bool generated_hint_stop(const Pb__Table *table, const Pb__ColumnDefinition *column, GError **error);
