/* What the files of the parser share. It is a recursive descent parser, with a function for each of PostgreSQL's levels
 * of precedence. A function that fails sets the error and returns NULL. A function that is given a NULL node returns
 * NULL too. */
#pragma once

#include "routing/parse/syntax.h"

typedef struct {
    Arena *arena;
    const Token *next;
    GPtrArray *vars;
    uint32_t depth;
    GError **error;
} Parser;

typedef Node *ParseLevel(Parser *parser);

/* Takes the next token if it is this keyword or symbol. */
bool parser_accept(Parser *parser, const char *text);
MUST_CHECK bool parser_expect(Parser *parser, const char *text);
/* Increments the depth, unless it is at its limit. The caller decrements it afterwards. */
MUST_CHECK bool parser_descend(Parser *parser);
/* Refuses a comparison in a place that is evaluated several times. Nesting those would take exponential time. */
MUST_CHECK bool parser_check_repeatable(Parser *parser, const Node *node, const Token *token);

Node *parser_leaf(Parser *parser, NodeKind kind, const Token *token);
Node *parser_branch(Parser *parser, NodeKind kind, const Token *token, Node *const *operands, uint32_t count);
Node *parser_call(Parser *parser, Operation operation, const Token *token, Node *const *operands, uint32_t count);
Node *parser_cast(Parser *parser, const TypeName *type_name, Node *operand);

Node *parse_nested(Parser *parser, ParseLevel *level);
MUST_CHECK bool parse_separated(Parser *parser, ParseLevel *level, const char *separator, GPtrArray *nodes);
/* The level with the lowest precedence. */
Node *parse_condition(Parser *parser);
/* The same, inside parentheses or brackets. */
Node *parse_item(Parser *parser);
/* A value, with the operators that have a higher precedence than any comparison. */
Node *parse_term(Parser *parser);
/* Starts at IN, ANY or ALL. */
Node *parse_list(Parser *parser, Node *subject);

bool token_starts_var(const Token *token);
Node *parse_var(Parser *parser, NodeKind kind);

/* `char` without a length means char(1) in a cast, and any length before a literal. */
typedef enum {
    TYPE_IN_CAST,
    TYPE_BEFORE_LITERAL,
} TypePlace;

const TypeName *parse_type_name(Parser *parser, TypePlace place);

/* syntax_errors.c. These set ERROR_CONFIG and return NULL. */
void *syntax_error_at_token(GError **error, const Token *token, const char *expected);
void *syntax_error_at_keyword(GError **error, const Token *keyword);
void *syntax_error_at_function(GError **error, const Token *name, const char *const *known, size_t count);
