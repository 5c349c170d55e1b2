/* Computes every part of a rule that does not depend on the row, once for each spoke. */
#pragma once

#include "proto/plan.pb-c.h"
#include "routing/compile/constant_reader.h"
#include "routing/compile/expression.h"
#include "routing/parse/syntax.h"

/* The spokes must have passed vars_check(). The functions below fail by setting `*error` and returning NULL. */
typedef struct {
    Arena *arena;
    Pb__Spoke *const *spokes;
    uint32_t spoke_count;
    const ConstantReader *reader;
    GError **error;
} Constants;

/* The type as which the source parses a constant. */
typedef struct {
    const ValueType *type;
    const char *sql; /* a domain's name, or a name with a modifier; NULL for the plain type. Never text from the rule */
} ConstantType;

/* Makes a constant of a literal or a var, or a list of a list var. */
const Expression *constants_read(const Constants *constants, const Node *leaf, ConstantType read_as);
/* A number or a boolean, of the type that PostgreSQL gives it. */
const Expression *constants_literal(const Constants *constants, const Node *leaf);

/* Makes a list of `items`, which are constants of `type`'s family. Never fails. */
const Expression *constants_gather(const Constants *constants, const GPtrArray *items, const ValueType *type);

/* Replaces an expression that does not read the row by its value. A call on a list gives the list of its results. If
 * the evaluation fails, the error points at `token`. */
const Expression *constants_fold(const Constants *constants, const Expression *expression, const Token *token);

/* Fails if the constant arguments of `call` are invalid. `node` has an operand for each argument. */
MUST_CHECK bool constants_check(const Constants *constants, const Expression *call, const Node *node);
