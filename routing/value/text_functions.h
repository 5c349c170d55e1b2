/* Functions of text in the source's encoding. */
#pragma once

#include "routing/value/functions.h"

/* Of a text, a pattern and an escape character. Under CHARACTERS_UNKNOWN it objects to all but prefixes. */
extern const Function FUNCTION_LIKE;
/* Not for CHARACTERS_UNKNOWN. */
extern const Function FUNCTION_LEFT;
extern const Function FUNCTION_STARTS_WITH;
