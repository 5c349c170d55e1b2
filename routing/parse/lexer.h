/* Splits a rule into tokens as PostgreSQL does, and makes errors that point at a token. */
#pragma once

#include "base/error.h"
#include "routing/value/arena.h"

#include <stdint.h>

enum {
    RULE_MAX_BYTES = 1 << 20
};

/* Targets store a hash of the tokens' kinds and texts. So these must never change for a rule that was once valid. */
typedef enum {
    TOKEN_END = 0,
    TOKEN_WORD = 1, /* a keyword or an unquoted name, in lower case */
    TOKEN_QUOTED_NAME = 2,
    TOKEN_STRING = 3,
    TOKEN_NUMBER = 4,
    TOKEN_SYMBOL = 5, /* != is given as <> */
} TokenKind;

typedef struct {
    TokenKind kind;
    uint32_t position;    /* in characters, from 1 */
    const char *text;     /* without quotes */
    const char *spelling; /* as written in the rule */
} Token;

/* The tokens of `rule`, of which the last is TOKEN_END. */
const Token *lexer_split(Arena *arena, const char *rule, GError **error);

/* Whether `token` is this keyword, given in lower case, or this symbol. */
bool token_is(const Token *token, const char *text);
bool token_is_name(const Token *token);
/* Whether a column with this name must be written in quotes. */
bool word_is_reserved(const char *word);
/* `name`, in quotes if a rule needs them. */
char *name_spelling(const char *name);

/* The position of `token`, in parentheses, for the end of a message. */
char *token_place(const Token *token);
/* Sets ERROR_CONFIG, with the token's place after the message. Returns NULL, for `return token_error(...)`. */
void *token_error(GError **error, const Token *token, const char *format, ...) G_GNUC_PRINTF(3, 4);
