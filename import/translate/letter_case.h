/* A rule has no upper(). But a short word has few spellings, and a rule can list them. */
#pragma once

#include "import/parse/formula.h"

/* Makes "@STRUP (s) is one of these strings" into a @VALONEOF for s. `subject` may be UNPADDED. NULL if it is no such
 * test, or a string has small letters, letters outside ASCII, or too many spellings. */
const Formula *letter_case_list(Arena *arena, const Formula *subject, const Formula *const *strings, guint count);
