/* Turns simplified formulas into SQL. As in GoldenGate, a function or an operator gives NULL for NULL, and a row whose
 * filter gives NULL stays behind. */
#pragma once

#include "import/translate/simplify.h"
#include "import/translate/sql.h"

/* Both set `*caveat` to a note for the operator, or to NULL. */

/* A condition in the language of rules, which has less than SQL. */
MUST_CHECK bool translate_rule(Arena *arena, const Formula *formula, Sql *rule, const char **caveat, GError **error);
/* An expression for `map`. */
const char *translate_map(Arena *arena, const Formula *formula, const char **caveat, GError **error);
