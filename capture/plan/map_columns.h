/* Notices when a column that a `map` names is renamed or dropped. Only a target can tell what an expression reads, so
 * this goes by its words. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Fills in each formula's `names`. `before` is the table in the last plan, or NULL. Fails with ERROR_CONFIG, and sets
 * `*place`, if an unchanged formula has lost a column. */
MUST_CHECK bool map_columns_check(Pb__Table *table, const Pb__Table *before, const char **place, GError **error);

/* A column's name as an expression or the file spells it. */
char *formula_spell(const char *name);
/* The expression, with the column `to` in place of `from`. */
char *formula_rename(const char *expression, const char *from, const char *to);
/* Whether `expression` is what formula_rename() makes of `earlier`. */
bool formula_is_renamed(const char *expression, const char *earlier, const char *from, const char *to);

/* What may be stored of the expression for a column where others can read it, since it may hold a salt. It serves
 * formula_is_renamed() as `earlier`. A digest is its own. */
char *formula_digest(const char *expression, const char *column);
bool formula_is_digest(const char *expression);
