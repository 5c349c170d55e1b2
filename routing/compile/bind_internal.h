/* What the files of the binder share. A function that fails sets the error and returns NULL. A function that is given a
 * NULL expression returns NULL too. */
#pragma once

#include "routing/compile/binder.h"

typedef struct {
    Arena *arena;
    const Pb__Table *table;
    const Constants *constants;
    GArray *column_reads;
    GPtrArray *enums; /* the types made so far */
    Characters characters;
    GError **error;
} Binder;

/* A string, a NULL or a var has no type of its own. It gets the type of the value that it is used with. */
typedef struct {
    const Node *node;
    const Expression *typed; /* NULL while it has no type */
} Operand;

/* binder.c */

/* A node without a type is read as `context`. */
const Expression *bind_node(const Binder *binder, const Node *node, const ValueType *context);
const Expression *bind_condition(const Binder *binder, const Node *node);
const Expression *bind_negated(const Binder *binder, const Node *node);

/* bind_columns.c */

const Expression *bind_column(const Binder *binder, const Token *token);
/* Casts a result of bind_column(). A column of numbers or times can be cast to a string, unlike other such values. */
const Expression *bind_column_as(const Binder *binder, const Expression *column, const ValueType *type,
                                 const Token *token);
/* Finds an enum or a domain. Only the types of the table's columns are known. */
MUST_CHECK bool bind_user_type(const Binder *binder, const TypeName *name, ConstantType *read_as);
/* Fails unless comparing bytes gives the same result for `accepted` as the collations of the columns in `sides`. */
MUST_CHECK bool bind_check_collation(const Binder *binder, const Operand *sides, uint32_t count, Order accepted);

/* bind_types.c */

/* Returns an array with one for each operand of `node`. */
Operand *bind_operands(const Binder *binder, const Node *node);
/* Widens `*common`, which may be NULL, so that it can also hold `operand`, if that has a type. */
MUST_CHECK bool bind_widen(const Binder *binder, const ValueType **common, Operand operand);
/* The type that an untyped value gets when it is used with one of `type`. That is NULL for another untyped value. */
const ValueType *type_for_untyped(const ValueType *type);
/* Reads `operand` as `type`, or converts it. */
const Expression *bind_as_type(const Binder *binder, Operand operand, const ValueType *type);
/* Fails unless the value's type is compatible with `wanted`. Does not convert it. */
const Expression *bind_compatible(const Binder *binder, const Node *node, const ValueType *wanted);
const Expression *bind_convert(const Binder *binder, const Expression *value, const ValueType *type,
                               const Token *token);
const Expression *bind_cast(const Binder *binder, const Node *node);
void *bind_refuse_type(const Binder *binder, const Node *node, const char *expected, const ValueType *found);

/* bind_comparisons.c */

const Expression *bind_compare(const Binder *binder, const Node *node, Order accepted);
const Expression *bind_same(const Binder *binder, const Node *node);
const Expression *bind_member(const Binder *binder, const Node *node);

/* bind_functions.c */

/* If `argument` is a constant for which the function fails, the error points at `token`. */
const Expression *bind_apply(const Binder *binder, const Function *function, const ValueType *result,
                             const Expression *argument, const Token *token);
/* With an argument for each operand of `node`. */
const Expression *bind_apply_all(const Binder *binder, const Function *function, const ValueType *result,
                                 const Expression *const *arguments, const Node *node);
const Expression *bind_call(const Binder *binder, const Node *node);
