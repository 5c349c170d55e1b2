#include "routing/binder.h"

#include "base/suggest.h"

typedef struct {
    Pool *pool;
    const Pb__Table *table;
    const Constants *constants;
    const ValueType **column_types;
    GError **error;
} Binder;

static const Expression *bind_as(const Binder *binder, const Node *node, const ValueType *wanted);

static bool takes_type_from_context(const Node *node)
{
    return node->kind == NODE_VAR || node->kind == NODE_LIST_VAR || node->kind == NODE_STRING ||
           node->kind == NODE_NULL;
}

static void refuse_unknown_column(const Binder *binder, const Token *token)
{
    const Pb__Table *table = binder->table;
    g_autofree const char **names = g_new(const char *, table->n_columns);

    for (size_t i = 0; i < table->n_columns; i++) {
        names[i] = table->columns[i]->name;
    }
    const char *nearest = suggest_nearest(token->text, names, table->n_columns);

    token_error(binder->error, token, "%s has no column %s", table->label, token->text);
    if (nearest != NULL) {
        g_autofree char *spelling = name_spelling(nearest);
        error_hint(binder->error, "did you mean %s?", spelling);
    } else {
        error_hint(binder->error, "write text in single quotes, and a var as spoke.NAME");
    }
}

static const Expression *bind_column(const Binder *binder, const Token *token)
{
    uint32_t index = 0;

    while (index < binder->table->n_columns && strcmp(binder->table->columns[index]->name, token->text) != 0) {
        index++;
    }
    if (index == binder->table->n_columns) {
        refuse_unknown_column(binder, token);
        return NULL;
    }
    const Pb__Column *column = binder->table->columns[index];
    const ValueType *type = type_of_column(column->base_type_oid);
    if (type == NULL) {
        return token_error(binder->error, token, "columns of type %s are not supported in rules yet", column->type);
    }
    Expression *expression = expression_new(binder->pool, EXPRESSION_COLUMN, type, NULL, 0);
    expression->column = index;
    binder->column_types[index] = type;
    return expression;
}

static const Expression *make_call(const Binder *binder, const Function *function, const Expression *const *arguments,
                                   uint32_t count, const Token *token)
{
    const ValueType *type = function->result != NULL ? function->result : arguments[0]->type;
    Expression *call = expression_new(binder->pool, EXPRESSION_CALL, type, arguments, count);

    call->function = function;
    return constants_fold(binder->constants, call, token);
}

static const Expression *bind_call(const Binder *binder, const Node *node)
{
    const Expression **arguments = POOL_ARRAY(binder->pool, const Expression *, node->count);

    for (uint32_t i = 0; i < node->count; i++) {
        const Parameter *parameter = &node->function->parameters[i];

        arguments[i] = bind_as(binder, node->operands[i], parameter->type);
        if (arguments[i] == NULL ||
            !constants_check(binder->constants, parameter, arguments[i], &node->operands[i]->token)) {
            return NULL;
        }
    }
    return make_call(binder, node->function, arguments, node->count, &node->token);
}

static bool check_column_collation(const Binder *binder, const Pb__Column *column, const Token *token, bool orders)
{
    if (!column->equal_by_bytes) {
        token_error(binder->error, token, "text cannot be compared exactly under the nondeterministic collation %s",
                    column->collation);
        return false;
    }
    if (orders && !column->ordered_by_bytes) {
        token_error(binder->error, token, "text cannot be ordered exactly under the collation %s", column->collation);
        return error_hint(binder->error, "list the values with IN or = ANY, or give the column COLLATE \"C\"");
    }
    return true;
}

static bool check_collation(const Binder *binder, const Node *test, const Expression *const *operands)
{
    const bool orders = ((test->accepted & ORDER_LESS) != 0) != ((test->accepted & ORDER_GREATER) != 0);
    bool has_column = false;

    for (uint32_t i = 0; i < test->count; i++) {
        if (operands[i]->kind != EXPRESSION_COLUMN) {
            continue;
        }
        has_column = true;
        if (!check_column_collation(binder, binder->table->columns[operands[i]->column], &test->operands[i]->token,
                                    orders)) {
            return false;
        }
    }
    if (orders && !has_column) {
        token_error(binder->error, &test->token, "text cannot be ordered exactly without a column's collation");
        return false;
    }
    return true;
}

/* Binds the operands of a test in one family: that of the first one with a type of its own, or else text. */
static const Expression **bind_comparable(const Binder *binder, const Node *test)
{
    const Expression **operands = POOL_ARRAY(binder->pool, const Expression *, test->count);
    uint32_t leader = 0;

    while (leader + 1 < test->count && takes_type_from_context(test->operands[leader])) {
        leader++;
    }
    const Expression *leading = bind_as(binder, test->operands[leader], NULL);
    if (leading == NULL) {
        return NULL;
    }
    for (uint32_t i = 0; i < test->count; i++) {
        operands[i] = i == leader ? leading : bind_as(binder, test->operands[i], leading->type);
        if (operands[i] == NULL) {
            return NULL;
        }
    }
    return !leading->type->family->collated || check_collation(binder, test, operands) ? operands : NULL;
}

static Order mirrored(Order accepted)
{
    return (accepted & ORDER_EQUAL) | (accepted & ORDER_LESS ? ORDER_GREATER : 0) |
           (accepted & ORDER_GREATER ? ORDER_LESS : 0);
}

static Expression *make_compare(const Binder *binder, const Expression *left, Order accepted, const Expression *right)
{
    const bool swapped = right->reads_row && !left->reads_row;
    const Expression *operands[] = {swapped ? right : left, swapped ? left : right};
    Expression *compare = expression_new(binder->pool, EXPRESSION_COMPARE, &TYPE_BOOLEAN, operands, 2);

    compare->accepted = swapped ? mirrored(accepted) : accepted;
    return compare;
}

static const Expression *bind_compare(const Binder *binder, const Node *node, Order accepted)
{
    const Expression **operands = bind_comparable(binder, node);

    if (operands == NULL) {
        return NULL;
    }
    return constants_fold(binder->constants, make_compare(binder, operands[0], accepted, operands[1]), &node->token);
}

static Expression *make_member(const Binder *binder, const Expression *subject, const Expression *list)
{
    return expression_new(binder->pool, EXPRESSION_MEMBER, &TYPE_BOOLEAN, (const Expression *[]){subject, list}, 2);
}

/* Sorts the items into alternatives that can each be looked up: the constants of all spokes, those of each spoke, and
 * every item that reads the row. */
static GPtrArray *member_alternatives(const Binder *binder, const Expression *const *operands, uint32_t count)
{
    const Expression *subject = operands[0];
    GPtrArray *alternatives = g_ptr_array_new();
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();

    for (uint32_t i = 1; i < count; i++) {
        if (operands[i]->kind == EXPRESSION_LIST) {
            g_ptr_array_add(alternatives, make_member(binder, subject, operands[i]));
        } else if (operands[i]->reads_row) {
            g_ptr_array_add(alternatives, make_compare(binder, subject, ORDER_EQUAL, operands[i]));
        } else {
            g_ptr_array_add(operands[i]->reads_spoke ? own : shared, (void *)operands[i]);
        }
    }
    if (own->len > 0) {
        g_ptr_array_add(alternatives,
                        make_member(binder, subject, constants_gather(binder->constants, own, subject->type)));
    }
    if (shared->len > 0 || alternatives->len == 0) {
        g_ptr_array_add(alternatives,
                        make_member(binder, subject, constants_gather(binder->constants, shared, subject->type)));
    }
    return alternatives;
}

static const Expression *bind_member(const Binder *binder, const Node *node)
{
    const Expression **operands = bind_comparable(binder, node);

    if (operands == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) alternatives = member_alternatives(binder, operands, node->count);
    for (guint i = 0; i < alternatives->len; i++) {
        /* A test of constants cannot fail. */
        alternatives->pdata[i] = (void *)constants_fold(binder->constants, alternatives->pdata[i], &node->token);
    }
    return constants_fold(binder->constants, expression_join(binder->pool, EXPRESSION_OR, alternatives), &node->token);
}

static const Expression *bind_negated(const Binder *binder, const Node *node);

static const Expression *bind_junction(const Binder *binder, const Node *node, bool negated)
{
    const ExpressionKind kind = (node->kind == NODE_AND) != negated ? EXPRESSION_AND : EXPRESSION_OR;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();

    for (uint32_t i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        const Expression *term = negated ? bind_negated(binder, operand) : bind_as(binder, operand, &TYPE_BOOLEAN);

        if (term == NULL) {
            return NULL;
        }
        g_ptr_array_add(terms, (void *)term);
    }
    return constants_fold(binder->constants, expression_join(binder->pool, kind, terms), &node->token);
}

/* De Morgan's laws and the opposite comparison also hold for nulls. */
static const Expression *bind_negated(const Binder *binder, const Node *node)
{
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        return bind_junction(binder, node, true);
    }
    if (node->kind == NODE_COMPARE) {
        return bind_compare(binder, node, node->accepted ^ ORDER_ANY);
    }
    if (node->function == &FUNCTION_NOT) {
        return bind_as(binder, node->operands[0], &TYPE_BOOLEAN);
    }
    const Expression *condition = bind_as(binder, node, &TYPE_BOOLEAN);
    return condition != NULL ? make_call(binder, &FUNCTION_NOT, &condition, 1, &node->token) : NULL;
}

static const Expression *bind_node(const Binder *binder, const Node *node, const ValueType *context)
{
    switch (node->kind) {
    case NODE_COLUMN:
        return bind_column(binder, &node->token);
    case NODE_TEXT:
        return constants_read(binder->constants, node, &TYPE_TEXT);
    case NODE_NUMBER:
        return constants_read(binder->constants, node, &TYPE_BIGINT);
    case NODE_BOOLEAN:
        return constants_read(binder->constants, node, &TYPE_BOOLEAN);
    case NODE_CALL:
        return node->function == &FUNCTION_NOT ? bind_negated(binder, node->operands[0]) : bind_call(binder, node);
    case NODE_COMPARE:
        return bind_compare(binder, node, node->accepted);
    case NODE_MEMBER:
        return bind_member(binder, node);
    case NODE_AND:
    case NODE_OR:
        return bind_junction(binder, node, false);
    default:
        return constants_read(binder->constants, node, context != NULL ? context->family->constant : &TYPE_TEXT);
    }
}

/* The result is of `wanted`'s family, unless that is NULL. */
static const Expression *bind_as(const Binder *binder, const Node *node, const ValueType *wanted)
{
    const Expression *expression = bind_node(binder, node, wanted);

    if (expression == NULL || wanted == NULL || expression->type->family == wanted->family) {
        return expression;
    }
    token_error(binder->error, &node->token, "expected %s, but this is %s", wanted->family->noun,
                expression->type->family->noun);
    if (node->kind == NODE_NUMBER && wanted->family == TYPE_TEXT.family) {
        error_hint(binder->error, "write '%s'", node->token.text);
    } else if (node->kind == NODE_TEXT) {
        error_hint(binder->error, "an ARRAY[...] of strings is text; use IN (...)");
    }
    return NULL;
}

const Expression *binder_bind(const Syntax *syntax, const Pb__Table *table, const Constants *constants,
                              const ValueType **column_types)
{
    const Binder binder = {constants->pool, table, constants, column_types, constants->error};

    return bind_as(&binder, syntax->root, &TYPE_BOOLEAN);
}
