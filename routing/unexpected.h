/* Explains a word that the grammar has no place for, and names the parts of SQL that rules lack. */
#pragma once

#include "routing/lexer.h"

/* These set ERROR_CONFIG and return NULL. */
void *unexpected_token(GError **error, const Token *token, const char *expected);
void *unexpected_function(GError **error, const Token *name);
