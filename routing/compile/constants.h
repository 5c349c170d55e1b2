/* Works out, once for each spoke, every part of a rule that does not depend on the row. */
#pragma once

#include "routing/compile/compiled_rule.h"
#include "routing/compile/expression.h"
#include "routing/parse/syntax.h"

/* The spokes have passed vars_check(). The functions below fail by setting `*error` and returning NULL. */
typedef struct {
    Arena *arena;
    Pb__Spoke *const *spokes;
    uint32_t spoke_count;
    const ConstantReader *reader;
    GError **error;
} Constants;

/* How the source reads a constant. */
typedef struct {
    const ValueType *type;
    const char *sql; /* its name with a modifier, or a domain's name; NULL for the plain type. Never a rule's text */
} ConstantType;

/* A literal or a var as a constant, or a list var as a list. */
const Expression *constants_read(const Constants *constants, const Node *leaf, ConstantType target);
/* A number or a boolean, of the type that PostgreSQL gives it. */
const Expression *constants_literal(const Constants *constants, const Node *leaf);

/* The list of `items`, which are constants of `type`'s family. Never fails. */
const Expression *constants_gather(const Constants *constants, const GPtrArray *items, const ValueType *type);

/* `expression` if it reads the row, and otherwise its value; a call on a list gives the list of its results. `token` is
 * blamed if there is none. */
const Expression *constants_fold(const Constants *constants, const Expression *expression, const Token *token);

/* Fails if the function of `call` objects to its constants. `node` has an operand for each argument. */
MUST_CHECK bool constants_check(const Constants *constants, const Expression *call, const Node *node);
