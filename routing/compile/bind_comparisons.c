/* Binds comparisons, IN and ANY. */
#include "routing/compile/bind_internal.h"

#include "routing/value/casts.h"

/* Converts a value so that its family's comparison gives the same result as PostgreSQL's for `type`. */
static const Expression *make_key(const Binder *binder, Operand side, const ValueType *type, Order accepted)
{
    const Token *token = &side.node->token;

    if (side.typed->type == &TYPE_DATE && type != &TYPE_DATE) {
        return bind_apply(binder, &FUNCTION_MIDNIGHT, &TYPE_TIMESTAMP, side.typed, token);
    }
    if (type == &TYPE_CHAR) {
        return bind_apply(binder, &FUNCTION_UNPAD, &TYPE_TEXT, side.typed, token);
    }
    if (type_is(type, CATEGORY_ENUM) && order_is_needed(accepted)) {
        return bind_apply(binder, &FUNCTION_LABEL_POSITION, &TYPE_INTEGER, side.typed, token);
    }
    return bind_as_type(binder, side, type);
}

/* Converts two operands to the same family. */
static bool make_comparable(const Binder *binder, Operand *sides, Order accepted)
{
    const ValueType *known = NULL;

    if (!bind_widen(binder, &known, sides[0]) || !bind_widen(binder, &known, sides[1])) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        sides[i].typed =
            sides[i].typed != NULL ? sides[i].typed : bind_as_type(binder, sides[i], type_for_untyped(known));
        if (sides[i].typed == NULL) {
            return false;
        }
    }
    const ValueType *type = type_compared(sides[0].typed->type, sides[1].typed->type);
    for (int i = 0; i < 2; i++) {
        sides[i].typed = make_key(binder, sides[i], type, accepted);
        if (sides[i].typed == NULL) {
            return false;
        }
    }
    return bind_check_collation(binder, sides, 2, accepted);
}

/* Puts the side that reads the row first. Returns whether they changed places. */
static bool put_row_first(const Operand *sides, const Expression **operands)
{
    const bool swapped = sides[1].typed->reads_row && !sides[0].typed->reads_row;

    operands[0] = sides[swapped].typed;
    operands[1] = sides[!swapped].typed;
    return swapped;
}

static Order mirrored(Order accepted)
{
    return (accepted & ORDER_EQUAL) | (accepted & ORDER_LESS ? ORDER_GREATER : 0) |
           (accepted & ORDER_GREATER ? ORDER_LESS : 0);
}

/* `right` may be a list, of which `left` must then be a member. */
static const Expression *make_test(const Binder *binder, Operand left, Order accepted, Operand right)
{
    Operand sides[] = {left, right};
    const Expression *operands[2];

    if (!make_comparable(binder, sides, accepted)) {
        return NULL;
    }
    const ExpressionKind kind = sides[1].typed->kind == EXPRESSION_LIST ? EXPRESSION_MEMBER : EXPRESSION_COMPARE;
    const bool swapped = put_row_first(sides, operands);
    Expression *test = expression_new(binder->arena, kind, &TYPE_BOOLEAN, operands, 2);
    test->accepted = swapped ? mirrored(accepted) : accepted;
    return constants_fold(binder->constants, test, &left.node->token);
}

const Expression *bind_compare(const Binder *binder, const Node *node, Order accepted)
{
    const Operand *sides = bind_operands(binder, node);

    return sides != NULL ? make_test(binder, sides[0], accepted, sides[1]) : NULL;
}

const Expression *bind_same(const Binder *binder, const Node *node)
{
    Operand *sides = bind_operands(binder, node);
    const Expression *operands[2];

    if (sides == NULL || !make_comparable(binder, sides, ORDER_EQUAL)) {
        return NULL;
    }
    put_row_first(sides, operands);
    return bind_apply_all(binder, &FUNCTION_SAME, &TYPE_BOOLEAN, operands, node);
}

/* PostgreSQL makes an array only of the constants after IN, and compares the other items one by one. */
static bool is_in_array(const Node *node, Operand item)
{
    return node->kind == NODE_ANY || item.typed == NULL || !item.typed->reads_row;
}

/* With two or more constants after IN, the left side also takes part in choosing their type. So for a real r that is
 * 0.1, `r IN (0.1, 0.2)` is true, while `r IN (0.1)` and `r = ANY(ARRAY[0.1, 0.2])` are false. */
static const ValueType *array_type(const Binder *binder, const Node *node, const Operand *operands)
{
    const ValueType *subject = operands[0].typed != NULL ? operands[0].typed->type : NULL;
    uint32_t count = 0;

    for (uint32_t i = 1; i < node->count; i++) {
        count += is_in_array(node, operands[i]);
    }
    const ValueType *type = node->kind == NODE_IN && count > 1 ? subject : NULL;
    for (uint32_t i = 1; i < node->count; i++) {
        if (is_in_array(node, operands[i]) && !bind_widen(binder, &type, operands[i])) {
            return NULL;
        }
    }
    return type_for_untyped(type != NULL ? type : subject);
}

static bool add_test(const Binder *binder, GPtrArray *tests, Operand subject, Operand item)
{
    const Expression *test = make_test(binder, subject, ORDER_EQUAL, item);

    g_ptr_array_add(tests, (void *)test);
    return test != NULL;
}

/* Makes an OR of tests that can each be looked up: one for each list var and each item that reads the row, one for the
 * constants that differ between spokes, and one for the other constants. */
const Expression *bind_member(const Binder *binder, const Node *node)
{
    const Operand *operands = bind_operands(binder, node);
    const ValueType *type = operands != NULL ? array_type(binder, node, operands) : NULL;
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    const Node *blamed = NULL; /* for an error in the constants: the first of them */

    if (type == NULL) {
        return NULL;
    }
    for (uint32_t i = 1; i < node->count; i++) {
        const Operand item = {operands[i].node, is_in_array(node, operands[i]) ? bind_as_type(binder, operands[i], type)
                                                                               : operands[i].typed};

        if (item.typed != NULL && item.typed->kind == EXPRESSION_CONSTANT) {
            blamed = blamed != NULL ? blamed : item.node;
            g_ptr_array_add(item.typed->reads_spoke ? own : shared, (void *)item.typed);
        } else if (item.typed == NULL || !add_test(binder, tests, operands[0], item)) {
            return NULL;
        }
    }
    blamed = blamed != NULL ? blamed : operands[0].node;
    if ((own->len > 0 &&
         !add_test(binder, tests, operands[0], (Operand){blamed, constants_gather(binder->constants, own, type)})) ||
        ((shared->len > 0 || tests->len == 0) &&
         !add_test(binder, tests, operands[0], (Operand){blamed, constants_gather(binder->constants, shared, type)}))) {
        return NULL;
    }
    return constants_fold(binder->constants, expression_join(binder->arena, EXPRESSION_OR, tests), &node->token);
}
