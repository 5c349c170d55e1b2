/* The tokens of one of Oracle's SQL statements, without its comments and hints. */
#pragma once

#include "base/bytes.h"

typedef enum {
    SQL_TOKEN_END,
    SQL_TOKEN_WORD, /* also a number */
    SQL_TOKEN_QUOTED_NAME,
    SQL_TOKEN_STRING,
    SQL_TOKEN_SYMBOL,
} SqlTokenKind;

/* It stands on one token. Copy it to look ahead. */
typedef struct {
    SqlTokenKind kind;
    Cursor token; /* without its quotes */
    Cursor rest;  /* fails on a quote or a comment without an end, and on a second statement */
} OracleLexer;

OracleLexer oracle_lexer_start(const char *statement, size_t length);
void oracle_lexer_next(OracleLexer *lexer);

/* `phrases` are alternatives with | between them. Each is words in upper case, or symbols, with a space between them.
 * The second also moves past the first phrase that it finds. */
bool oracle_lexer_sees(const OracleLexer *lexer, const char *phrases);
bool oracle_lexer_accept(OracleLexer *lexer, const char *phrases);

/* Moves past a name, and returns it folded. Without one, it fails `rest` and returns NULL. */
char *oracle_lexer_take_name(OracleLexer *lexer);
/* Moves past one token, or past a parenthesis with all that is in it. */
void oracle_lexer_skip(OracleLexer *lexer);
