/* Splits a parameter file into tokens. This never fails, because a statement that is dropped may hold anything. */
#pragma once

#include "import/text/importer.h"

typedef enum {
    PRM_END, /* of all tokens, or of a statement's */
    PRM_LINE_END,
    PRM_WORD,   /* a keyword, a name or a number */
    PRM_STRING, /* in single quotes */
    PRM_QUOTED, /* in double quotes: a name, or in older files a string */
    PRM_SYMBOL,
    PRM_BROKEN, /* its quote is not closed, or it is not UTF-8; the text is empty */
} PrmTokenKind;

typedef struct {
    PrmTokenKind kind;
    bool is_spaced;   /* it does not touch the token before it */
    const char *text; /* without quotes */
    PrmPlace place;
} PrmToken;

/* Of PrmToken, without comments and without line ends that & continues. Like every array from tokens_new(), it has a
 * PRM_END after its last element. */
GArray *tokens_split(Arena *arena, const char *file, const char *text);
GArray *tokens_new(void);

/* Whether the token is one of these keywords or symbols, which have spaces between them. */
bool prm_is(const PrmToken *token, const char *words);
/* The same, and then moves past it. */
bool prm_take(const PrmToken **at, const char *words);
/* Moves past tokens that touch each other, such as a path, and returns them as one text. Stops at , and ; */
const char *prm_take_text(Arena *arena, const PrmToken **at);
/* Moves past a whole number from 0 to G_MAXINT. Returns -1 if there is none. */
int prm_take_number(const PrmToken **at);
/* Sets the error that `what` should stand at the token. Returns false. */
bool prm_expected(const PrmToken *token, const char *what, GError **error);
