/* Works out, once for each spoke, every part of a rule that does not depend on the row. */
#pragma once

#include "routing/expression.h"
#include "routing/routes.h"
#include "routing/syntax.h"

/* The spokes have passed vars_check(). The functions below fail by setting `*error` and returning NULL. */
typedef struct {
    Pool *pool;
    Pb__Spoke *const *spokes;
    uint32_t spoke_count;
    const ConstantReader *reader;
    GError **error;
} Constants;

/* A literal or a var as a constant of `type`, or a list var as a list. */
const Expression *constants_read(const Constants *constants, const Node *leaf, const ValueType *type);

/* The list of `items`, which are constants of `type`'s family. Never fails. */
const Expression *constants_gather(const Constants *constants, const GPtrArray *items, const ValueType *type);

/* `expression` if it reads the row, and otherwise its value. `token` is blamed if it has none. */
const Expression *constants_fold(const Constants *constants, const Expression *expression, const Token *token);

/* Fails if `argument` is a constant to which `parameter` objects. */
MUST_CHECK bool constants_check(const Constants *constants, const Parameter *parameter, const Expression *argument,
                                const Token *token);
