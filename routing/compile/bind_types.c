/* Gives types to untyped values, and binds casts. */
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

static bool check_compatible(const Binder *binder, Operand operand, const ValueType *wanted)
{
    const bool is_compatible = types_are_compatible(wanted, operand.typed->type);

    if (!is_compatible) {
        bind_refuse_type(binder, operand.node, wanted->family->noun, operand.typed->type);
    }
    return is_compatible;
}

const Expression *bind_compatible(const Binder *binder, const Node *node, const ValueType *wanted)
{
    const Expression *value = bind_node(binder, node, wanted);

    return value != NULL && check_compatible(binder, (Operand){node, value}, wanted) ? value : NULL;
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
    if (*common != NULL && !check_compatible(binder, operand, *common)) {
        return false;
    }
    *common = *common != NULL ? type_common(*common, operand.typed->type) : operand.typed->type;
    return true;
}

/* Like a number in the rule, a var may be outside the range of a narrow integer column. */
const ValueType *type_for_untyped(const ValueType *type)
{
    if (type == NULL) {
        return &TYPE_TEXT;
    }
    return type_is_integer(type) ? &TYPE_BIGINT : type;
}

const Expression *bind_as_type(const Binder *binder, Operand operand, const ValueType *type)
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

/* Whether the source can parse the operand's text directly as the cast's type, including its modifier. */
static bool is_spelled_as(const Node *operand, ConstantType read_as)
{
    return node_is_untyped(operand) || operand->kind == NODE_TEXT ||
           (operand->kind == NODE_NUMBER &&
            (read_as.type == &TYPE_NUMERIC || (read_as.sql != NULL && type_is_integer(read_as.type))));
}

const Expression *bind_cast(const Binder *binder, const Node *node)
{
    const Node *operand = node->operands[0];
    ConstantType read_as = {node->type_name->built_in, node->type_name->modified};

    if (read_as.type == NULL && !bind_user_type(binder, node->type_name, &read_as)) {
        return NULL;
    }
    if (is_spelled_as(operand, read_as)) {
        return constants_read(binder->constants, operand, read_as);
    }
    if (read_as.sql != NULL) {
        token_error(binder->error, &node->token, "only a literal or a var can be cast to %s in rules", read_as.sql);
        error_hint(binder->error, "cast to %s", read_as.type->name);
        return NULL;
    }
    const Expression *value = bind_node(binder, operand, NULL);
    return operand->kind == NODE_COLUMN ? bind_column_as(binder, value, read_as.type, &node->token)
                                        : bind_convert(binder, value, read_as.type, &node->token);
}
