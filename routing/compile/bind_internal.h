/* What the parts of the binder share. A function that fails sets the error and returns NULL; one that is given a NULL
 * expression passes the failure on. */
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

/* A string, a NULL or a var has no type until it meets a value that has one. */
typedef struct {
    const Node *node;
    const Expression *typed; /* NULL until then */
} Operand;

/* binder.c */

/* What has no type yet is read as `context`. Anything else keeps its own. */
const Expression *bind_node(const Binder *binder, const Node *node, const ValueType *context);
const Expression *bind_condition(const Binder *binder, const Node *node);
/* The opposite of the condition `node`. */
const Expression *bind_negated(const Binder *binder, const Node *node);

/* bind_columns.c */

const Expression *bind_column(const Binder *binder, const Token *token);
/* Casts `column`, which bind_column() gave. Unlike other numbers and times, it can become a string. */
const Expression *bind_column_as(const Binder *binder, const Expression *column, const ValueType *type,
                                 const Token *token);
/* An enum or a domain, which only a column of the table can make known. */
MUST_CHECK bool bind_user_type(const Binder *binder, const TypeName *name, ConstantType *target);
/* Fails unless the collations of the columns in `sides` go by bytes, as far as `accepted` needs it. */
MUST_CHECK bool bind_check_collation(const Binder *binder, const Operand *sides, uint32_t count, Order accepted);

/* bind_types.c */

/* One for each operand of `node`. */
Operand *bind_operands(const Binder *binder, const Node *node);
/* Makes `*common`, which may be NULL, a type that also holds `operand`, if that has a type. */
MUST_CHECK bool bind_widen(const Binder *binder, const ValueType **common, Operand operand);
/* What a value without a type is read as beside one of `type`, or beside another like it if that is NULL. */
const ValueType *type_beside(const ValueType *type);
/* Reads `operand` as `type`, or converts it. */
const Expression *bind_settle(const Binder *binder, Operand operand, const ValueType *type);
/* A value that mixes with `wanted`. It is not converted. */
const Expression *bind_mixing(const Binder *binder, const Node *node, const ValueType *wanted);
const Expression *bind_convert(const Binder *binder, const Expression *value, const ValueType *type,
                               const Token *token);
const Expression *bind_cast(const Binder *binder, const Node *node);
void *bind_refuse_type(const Binder *binder, const Node *node, const char *expected, const ValueType *found);

/* bind_comparisons.c */

const Expression *bind_compare(const Binder *binder, const Node *node, Order accepted);
const Expression *bind_same(const Binder *binder, const Node *node);
const Expression *bind_member(const Binder *binder, const Node *node);

/* bind_functions.c */

/* `token` is blamed if `argument` is a constant for which the function fails. */
const Expression *bind_apply(const Binder *binder, const Function *function, const ValueType *result,
                             const Expression *argument, const Token *token);
/* With an argument for each operand of `node`. */
const Expression *bind_apply_all(const Binder *binder, const Function *function, const ValueType *result,
                                 const Expression *const *arguments, const Node *node);
const Expression *bind_call(const Binder *binder, const Node *node);
