/* The parameters and clauses that a configuration has no key for. */
#pragma once

#include "import/text/tokens.h"

typedef struct {
    const char *keywords;
    const char *reason;
    const char *hint; /* set if dropping it would change which rows or columns a site gets */
} PrmDropped;

/* These return NULL for a token that they do not know. */
const PrmDropped *prm_dropped_parameter(const PrmToken *token);
const PrmDropped *prm_dropped_clause(const PrmToken *token);

/* The token in upper case. Only a token that is known to be a keyword may be shown. */
const char *prm_keyword(Arena *arena, const PrmToken *token);
