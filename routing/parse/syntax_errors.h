/* Explains a word that the grammar has no place for, and names the parts of SQL that rules lack. */
#pragma once

#include "routing/parse/lexer.h"

/* These set ERROR_CONFIG and return NULL. */
void *syntax_error_at_token(GError **error, const Token *token, const char *expected);
/* For a reserved word where a value should stand. */
void *syntax_error_at_keyword(GError **error, const Token *keyword);
void *syntax_error_at_function(GError **error, const Token *name, const char *const *known, size_t count);
