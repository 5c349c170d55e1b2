/* Finds the columns that the expressions of a `map` name, and notices when one is renamed or dropped. Only a target can
 * tell what an expression really reads, so this goes by its words. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Fills in the `names` of each mapped column. `before` is the table in the last plan, or NULL. Fails with ERROR_CONFIG,
 * and sets `*place`, if an unchanged expression has lost a column. No I/O. */
MUST_CHECK bool map_columns_check(Pb__Table *table, const Pb__Table *before, const char **place, GError **error);

/* A column's name as an expression or the configuration spells it. */
char *map_spell_column(const char *name);
/* The expression, with the column `to` in place of `from`. */
char *map_rename_column(const char *expression, const char *from, const char *to);
/* Whether `expression` is what map_rename_column() makes of `earlier`. That may be a digest. */
bool map_is_renamed(const char *expression, const char *earlier, const char *from, const char *to);

/* An expression may hold a secret, so only its digest is stored on the source. A digest's digest is itself. */
char *map_digest(const char *expression, const char *column);
bool map_is_digest(const char *expression);
