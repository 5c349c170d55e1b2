/* Splits tokens into statements. */
#pragma once

#include "import/text/tokens.h"

/* Whether the token is a parameter that a statement can start with. */
typedef bool KeywordTest(const PrmToken *token);

/* Moves past the next statement, and returns its tokens without line ends and without the semicolon. They end with a
 * PRM_END that has a place. Returns an empty array after the last statement. */
GArray *statement_take(const PrmToken **at, KeywordTest *is_parameter, GError **error);
