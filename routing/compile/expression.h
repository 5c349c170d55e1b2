/* A rule whose columns, types and constants are resolved, and its evaluation for one row and one spoke.
 *
 * PostgreSQL does not define the order in which it evaluates the operands of AND and OR. So here an operand that would
 * raise an error makes the whole fail only if no other operand decides the result. */
#pragma once

#include "routing/value/arena.h"
#include "routing/value/functions.h"

typedef enum {
    EXPRESSION_COLUMN,
    EXPRESSION_CONSTANT,
    EXPRESSION_LIST, /* only as the second operand of EXPRESSION_MEMBER */
    EXPRESSION_CALL,
    EXPRESSION_COALESCE,
    EXPRESSION_COMPARE, /* if only one operand reads the row, it is the first */
    EXPRESSION_MEMBER,
    EXPRESSION_AND,
    EXPRESSION_OR,
} ExpressionKind;

typedef struct Expression Expression;
struct Expression {
    ExpressionKind kind;
    bool reads_row;
    bool reads_spoke;
    const ValueType *type;
    union {
        uint32_t column_read;   /* an index into the row */
        const Datum *constants; /* one for each spoke if reads_spoke, or else one for all */
        const DatumSet *lists;  /* likewise */
        FunctionCall call;
        Order accepted;
    };
    const Expression **operands;
    uint32_t count;
};

/* Copies the array of operands. */
Expression *expression_new(Arena *arena, ExpressionKind kind, const ValueType *type, const Expression *const *operands,
                           uint32_t count);
/* The AND or the OR of one or more `terms`. Terms of the same kind are flattened into it. */
const Expression *expression_join(Arena *arena, ExpressionKind kind, const GPtrArray *terms);

static inline const Datum *expression_constant(const Expression *constant, uint32_t spoke)
{
    return &constant->constants[constant->reads_spoke ? spoke : 0];
}

static inline DatumSet expression_list(const Expression *list, uint32_t spoke)
{
    return list->lists[list->reads_spoke ? spoke : 0];
}

/* `row` has a datum for each ColumnRead. A computed text is valid until that expression is evaluated again. */
Datum expression_value(const Expression *expression, const Datum *row, uint32_t spoke);
/* The value of a condition in a WHERE clause, where null counts as false. */
Datum expression_holds(const Expression *condition, const Datum *row, uint32_t spoke);

/* Fills in all of a call's `arguments` but the first, for one spoke. False unless they are constants and not null. */
bool expression_constant_arguments(const Expression *call, uint32_t spoke, Datum *arguments);

/* Whether two expressions that read no spoke are certain to have the same value. */
bool expression_same(const Expression *left, const Expression *right);
