/* Gives types to the values that lack one, and converts those that have another. */
#include "routing/compile/bind_internal.h"

#include "routing/value/casts.h"

static bool node_is_untyped(const Node *node)
{
    return node->kind == NODE_VAR || node->kind == NODE_LIST_VAR || node->kind == NODE_STRING ||
           node->kind == NODE_NULL;
}

void *bind_refuse_type(const Binder *binder, const Node *node, const char *expected, const ValueType *found)
{
    token_error(binder->error, &node->token, "expected %s, but this is %s", expected, found->family->noun);
    if (node->kind == NODE_NUMBER && strcmp(expected, TYPE_TEXT.family->noun) == 0) {
        error_hint(binder->error, "write '%s'", node->token.text);
    } else if (node->kind == NODE_TEXT) {
        error_hint(binder->error, "an ARRAY[...] of strings is text; use IN (...)");
    }
    return NULL;
}

static bool check_mixes(const Binder *binder, Operand operand, const ValueType *wanted)
{
    const bool mixes = types_mix(wanted, operand.typed->type);

    if (!mixes) {
        bind_refuse_type(binder, operand.node, wanted->family->noun, operand.typed->type);
    }
    return mixes;
}

const Expression *bind_mixing(const Binder *binder, const Node *node, const ValueType *wanted)
{
    const Expression *value = bind_node(binder, node, wanted);

    return value != NULL && check_mixes(binder, (Operand){node, value}, wanted) ? value : NULL;
}

Operand *bind_operands(const Binder *binder, const Node *node)
{
    Operand *operands = ARENA_ARRAY(binder->arena, Operand, node->count);

    for (uint32_t i = 0; i < node->count; i++) {
        operands[i].node = node->operands[i];
        if (!node_is_untyped(node->operands[i])) {
            operands[i].typed = bind_node(binder, node->operands[i], NULL);
            if (operands[i].typed == NULL) {
                return NULL;
            }
        }
    }
    return operands;
}

bool bind_widen(const Binder *binder, const ValueType **common, Operand operand)
{
    if (operand.typed == NULL) {
        return true;
    }
    if (*common != NULL && !check_mixes(binder, operand, *common)) {
        return false;
    }
    *common = *common != NULL ? type_common(*common, operand.typed->type) : operand.typed->type;
    return true;
}

/* A var may exceed a narrow column's range, as a number in the rule may. */
const ValueType *type_beside(const ValueType *type)
{
    if (type == NULL) {
        return &TYPE_TEXT;
    }
    return type_is_integer(type) ? &TYPE_BIGINT : type;
}

const Expression *bind_settle(const Binder *binder, Operand operand, const ValueType *type)
{
    return operand.typed != NULL ? bind_convert(binder, operand.typed, type, &operand.node->token)
                                 : bind_node(binder, operand.node, type);
}

const Expression *bind_convert(const Binder *binder, const Expression *value, const ValueType *type, const Token *token)
{
    const Function *function = NULL;

    if (value == NULL || value->type == type) {
        return value;
    }
    if (!cast_find(value->type, type, &function)) {
        return token_error(binder->error, token, "this cast from %s to %s is not supported in rules", value->type->name,
                           type->name);
    }
    if (function != NULL) {
        return bind_apply(binder, function, type, value, token);
    }
    Expression *renamed = ARENA_ARRAY(binder->arena, Expression, 1);
    *renamed = *value;
    renamed->type = type;
    return renamed;
}

/* Whether the source can read the operand straight as the cast's type, modifier and all. */
static bool is_spelled_as(const Node *operand, ConstantType target)
{
    return node_is_untyped(operand) || operand->kind == NODE_TEXT ||
           (operand->kind == NODE_NUMBER &&
            (target.type == &TYPE_NUMERIC || (target.sql != NULL && type_is_integer(target.type))));
}

const Expression *bind_cast(const Binder *binder, const Node *node)
{
    const Node *operand = node->operands[0];
    ConstantType target = {node->type_name->built_in, node->type_name->modified};

    if (target.type == NULL && !bind_user_type(binder, node->type_name, &target)) {
        return NULL;
    }
    if (is_spelled_as(operand, target)) {
        return constants_read(binder->constants, operand, target);
    }
    if (target.sql != NULL) {
        token_error(binder->error, &node->token, "only a literal or a var can be cast to %s in rules", target.sql);
        error_hint(binder->error, "cast to %s", target.type->name);
        return NULL;
    }
    const Expression *value = bind_node(binder, operand, NULL);
    return operand->kind == NODE_COLUMN ? bind_column_as(binder, value, target.type, &node->token)
                                        : bind_convert(binder, value, target.type, &node->token);
}
