/* A rule as it was written, before anything is known of the table or the spokes. */
#pragma once

#include "routing/functions.h"
#include "routing/lexer.h"

enum {
    RULE_MAX_DEPTH = 200 /* bounds every recursion over a rule; a chain of ANDs or ORs, or a list, is one level */
};

typedef enum {
    NODE_COLUMN,
    NODE_VAR,
    NODE_LIST_VAR,
    NODE_NULL,
    NODE_STRING, /* takes the type of what it is compared with */
    NODE_TEXT,   /* a string that can only be text */
    NODE_NUMBER,
    NODE_BOOLEAN,
    NODE_CALL,
    NODE_COMPARE,
    NODE_MEMBER, /* the first operand equals one of the others, or a member of a list var */
    NODE_AND,
    NODE_OR,
} NodeKind;

/* BETWEEN is spelled out as two comparisons, which share a node. */
typedef struct Node Node;
struct Node {
    NodeKind kind;
    Token token;              /* what errors point at; its text is a leaf's name or value */
    const char *var_spelling; /* a var's name before case folding */
    Order accepted;           /* NODE_COMPARE */
    const Function *function; /* NODE_CALL */
    const Node **operands;
    uint32_t count;
    uint32_t height;
    bool holds_test; /* is, or contains, a comparison or a test of membership */
};

typedef struct {
    const Token *tokens;
    const Node *root;
    GPtrArray *vars; /* the nodes that name one, in the rule's order */
} Syntax;

/* An empty rule is read as TRUE. */
const Syntax *syntax_parse(Pool *pool, const char *rule, GError **error);
