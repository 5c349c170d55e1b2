#include "routing/compile/bind_internal.h"

static const Expression *bind_junction(const Binder *binder, const Node *node, bool negated)
{
    const ExpressionKind kind = (node->kind == NODE_AND) != negated ? EXPRESSION_AND : EXPRESSION_OR;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();

    for (uint32_t i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        const Expression *term = negated ? bind_negated(binder, operand) : bind_condition(binder, operand);

        if (term == NULL) {
            return NULL;
        }
        g_ptr_array_add(terms, (void *)term);
    }
    return constants_fold(binder->constants, expression_join(binder->arena, kind, terms), &node->token);
}

/* De Morgan's laws and the opposite comparison also hold for nulls. */
const Expression *bind_negated(const Binder *binder, const Node *node)
{
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        return bind_junction(binder, node, true);
    }
    if (node->kind == NODE_COMPARE) {
        return bind_compare(binder, node, node->accepted ^ ORDER_ANY);
    }
    if (node->kind == NODE_CALL && node->operation == OPERATION_NOT) {
        return bind_condition(binder, node->operands[0]);
    }
    return bind_apply(binder, &FUNCTION_NOT, &TYPE_BOOLEAN, bind_condition(binder, node), &node->token);
}

const Expression *bind_node(const Binder *binder, const Node *node, const ValueType *context)
{
    switch (node->kind) {
    case NODE_COLUMN:
        return bind_column(binder, &node->token);
    case NODE_TEXT:
        return constants_read(binder->constants, node, (ConstantType){.type = &TYPE_TEXT});
    case NODE_NUMBER:
    case NODE_BOOLEAN:
        return constants_literal(binder->constants, node);
    case NODE_CAST:
        return bind_cast(binder, node);
    case NODE_CALL:
        return bind_call(binder, node);
    case NODE_COMPARE:
        return bind_compare(binder, node, node->accepted);
    case NODE_IN:
    case NODE_ANY:
        return bind_member(binder, node);
    case NODE_AND:
    case NODE_OR:
        return bind_junction(binder, node, false);
    default:
        return constants_read(binder->constants, node, (ConstantType){.type = context});
    }
}

const Expression *bind_condition(const Binder *binder, const Node *node)
{
    return bind_compatible(binder, node, &TYPE_BOOLEAN);
}

static Characters characters_of(const Pb__Table *table)
{
    if (!table->is_multibyte) {
        return CHARACTERS_BYTES;
    }
    return strcmp(table->encoding, "UTF8") == 0 ? CHARACTERS_UTF8 : CHARACTERS_UNKNOWN;
}

const Expression *binder_bind(const Syntax *syntax, const Pb__Table *table, const Constants *constants,
                              GArray *column_reads)
{
    g_autoptr(GPtrArray) enums = g_ptr_array_new();
    const Binder binder = {constants->arena,     table,           constants, column_reads, enums,
                           characters_of(table), constants->error};

    return bind_condition(&binder, syntax->root);
}
