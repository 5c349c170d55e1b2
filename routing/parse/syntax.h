/* The syntax tree of a rule. Parsing needs to know nothing of the table or the spokes. */
#pragma once

#include "routing/parse/lexer.h"
#include "routing/value/types.h"

enum {
    RULE_MAX_DEPTH = 200 /* limits every recursion over a rule; a list, or a chain of ANDs or ORs, is one level */
};

#define FIXED_TIME_HINT "write a fixed date or time; a rule is evaluated only when a row changes, not as time passes"

typedef enum {
    NODE_COLUMN,
    NODE_VAR,
    NODE_LIST_VAR,
    NODE_NULL,
    NODE_STRING, /* takes the type of what it is compared with */
    NODE_TEXT,   /* a string that can only be text */
    NODE_NUMBER,
    NODE_BOOLEAN,
    NODE_CAST,
    NODE_CALL,
    NODE_COMPARE,
    NODE_IN,  /* the first operand equals one of the others */
    NODE_ANY, /* the same, or a member of a list var; PostgreSQL chooses the types differently */
    NODE_AND,
    NODE_OR,
} NodeKind;

typedef enum {
    OPERATION_NOT,
    OPERATION_IS_NULL,
    OPERATION_IS_TRUE,
    OPERATION_IS_FALSE,
    OPERATION_IS_UNKNOWN,
    OPERATION_SAME, /* IS NOT DISTINCT FROM */
    OPERATION_NEGATE,
    OPERATION_REMAINDER,
    OPERATION_LIKE, /* the text, the pattern and the escape character */
    OPERATION_LEFT,
    OPERATION_STARTS_WITH,
    OPERATION_COALESCE,
    OPERATION_BUCKET,
} Operation;

typedef struct {
    Token token;               /* its text is the name of a type that is not built in */
    const char *schema;        /* of such a type, or NULL */
    const ValueType *built_in; /* or NULL */
    const char *modified;      /* a built-in type's name with its modifier, rebuilt for SQL; NULL without one */
} TypeName;

/* BETWEEN is expanded into comparisons, which share nodes. */
typedef struct Node Node;
struct Node {
    NodeKind kind;
    Token token;               /* what errors point at; its text is a leaf's name or value */
    const char *var_spelling;  /* a var's name before case folding */
    Order accepted;            /* NODE_COMPARE */
    Operation operation;       /* NODE_CALL */
    const TypeName *type_name; /* NODE_CAST */
    const Node **operands;
    uint32_t count;
    uint32_t height;
    bool has_comparison; /* it is, or contains, a comparison, IN or ANY */
};

typedef struct {
    const Token *tokens;
    const Node *root;
    GPtrArray *vars; /* the nodes that name a var, in the rule's order */
} Syntax;

/* An empty rule is read as TRUE. */
const Syntax *syntax_parse(Arena *arena, const char *rule, GError **error);
