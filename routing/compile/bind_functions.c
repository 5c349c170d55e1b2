/* Binds calls of functions, and of the operators that behave like them. */
#include "routing/compile/bind_internal.h"

#include "routing/value/casts.h"

static void free_room(void *room)
{
    g_string_free(room, TRUE);
}

static const Expression *make_call(const Binder *binder, const Function *function, const ValueType *result,
                                   const Expression *const *arguments, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (arguments[i] == NULL) {
            return NULL;
        }
    }
    Expression *call = expression_new(binder->arena, EXPRESSION_CALL, result, arguments, count);
    GString *room = function->needs_room ? arena_adopt(binder->arena, g_string_new(NULL), free_room) : NULL;
    call->call = (FunctionCall){function, call->operands[0]->type, result, binder->characters, room};
    return call;
}

const Expression *bind_apply(const Binder *binder, const Function *function, const ValueType *result,
                             const Expression *argument, const Token *token)
{
    const Expression *call = make_call(binder, function, result, &argument, 1);

    return call != NULL ? constants_fold(binder->constants, call, token) : NULL;
}

const Expression *bind_apply_all(const Binder *binder, const Function *function, const ValueType *result,
                                 const Expression *const *arguments, const Node *node)
{
    const Expression *call = make_call(binder, function, result, arguments, MIN(node->count, FUNCTION_MAX_ARGUMENTS));

    return call != NULL && constants_check(binder->constants, call, node)
               ? constants_fold(binder->constants, call, &node->token)
               : NULL;
}

static const Expression *bind_text(const Binder *binder, const Node *node)
{
    return bind_convert(binder, bind_compatible(binder, node, &TYPE_TEXT), &TYPE_TEXT, &node->token);
}

static const Expression *bind_integer(const Binder *binder, const Node *node)
{
    const Expression *value = bind_node(binder, node, &TYPE_BIGINT);

    return value == NULL || type_is_integer(value->type) ? value
                                                         : bind_refuse_type(binder, node, "an integer", value->type);
}

/* `what` names the argument in the message. */
static const Expression *require_constant(const Binder *binder, Operand argument, const char *what)
{
    if (argument.typed != NULL && argument.typed->reads_row) {
        return token_error(binder->error, &argument.node->token, "%s cannot depend on the row", what);
    }
    return argument.typed;
}

static const Expression *bind_negate(const Binder *binder, const Node *node)
{
    const Expression *value = bind_compatible(binder, node->operands[0], &TYPE_BIGINT);

    if (value == NULL) {
        return NULL;
    }
    const Function *exact = type_is_integer(value->type) ? &FUNCTION_NEGATE_INTEGER : &FUNCTION_NEGATE_NUMERIC;
    return bind_apply(binder, type_is_float(value->type) ? &FUNCTION_NEGATE_FLOAT : exact, value->type, value,
                      &node->token);
}

static const Expression *bind_remainder(const Binder *binder, const Node *node)
{
    const Operand *operands = bind_operands(binder, node);
    const ValueType *type = &TYPE_SMALLINT;

    if (operands == NULL) {
        return NULL;
    }
    for (int i = 0; i < 2; i++) {
        const ValueType *own = operands[i].typed != NULL ? operands[i].typed->type : &TYPE_BIGINT;

        if (!type_is_integer(own) && own != &TYPE_NUMERIC) {
            return bind_refuse_type(binder, operands[i].node, "an integer or a numeric", own);
        }
        type = type_common(type, own);
    }
    if (operands[1].typed != NULL && operands[1].typed->type == &TYPE_NUMERIC &&
        require_constant(binder, operands[1], "a numeric divisor") == NULL) {
        return NULL;
    }
    const Expression *arguments[FUNCTION_MAX_ARGUMENTS] = {bind_as_type(binder, operands[0], type)};
    arguments[1] = arguments[0] != NULL ? bind_as_type(binder, operands[1], type) : NULL;
    return bind_apply_all(binder, type_is_integer(type) ? &FUNCTION_REMAINDER_INTEGER : &FUNCTION_REMAINDER_NUMERIC,
                          type, arguments, node);
}

/* Binds the pattern that `subject` is matched with, and checks their collations. */
static const Expression *bind_pattern(const Binder *binder, const Node *node, const Expression *subject)
{
    const Expression *pattern = subject != NULL ? bind_text(binder, node->operands[1]) : NULL;
    const Operand sides[] = {{node->operands[0], subject}, {node->operands[1], pattern}};

    return pattern != NULL && bind_check_collation(binder, sides, 2, ORDER_EQUAL) ? pattern : NULL;
}

/* LIKE is the only place where a char(n) keeps its padding. */
static const Expression *bind_like(const Binder *binder, const Node *node)
{
    const Expression *subject = bind_compatible(binder, node->operands[0], &TYPE_TEXT);
    const Expression *pattern = bind_pattern(binder, node, subject);

    if (binder->characters == CHARACTERS_UNKNOWN) {
        pattern =
            require_constant(binder, (Operand){node->operands[1], pattern}, "in the source's encoding, a pattern");
    }
    const Expression *escape = pattern != NULL ? bind_text(binder, node->operands[2]) : NULL;
    escape = require_constant(binder, (Operand){node->operands[2], escape}, "the escape character");
    return bind_apply_all(binder, &FUNCTION_LIKE, &TYPE_BOOLEAN, (const Expression *[]){subject, pattern, escape},
                          node);
}

static const Expression *bind_starts_with(const Binder *binder, const Node *node)
{
    const Expression *subject = bind_text(binder, node->operands[0]);
    const Expression *arguments[FUNCTION_MAX_ARGUMENTS] = {subject, bind_pattern(binder, node, subject)};

    return bind_apply_all(binder, &FUNCTION_STARTS_WITH, &TYPE_BOOLEAN, arguments, node);
}

static const Expression *bind_left(const Binder *binder, const Node *node)
{
    if (binder->characters == CHARACTERS_UNKNOWN) {
        token_error(binder->error, &node->token, "left() cannot count characters exactly in the encoding %s",
                    binder->table->encoding);
        error_hint(binder->error, "use starts_with()");
        return NULL;
    }
    const Expression *arguments[FUNCTION_MAX_ARGUMENTS] = {bind_text(binder, node->operands[0])};
    arguments[1] = arguments[0] != NULL ? bind_integer(binder, node->operands[1]) : NULL;
    return bind_apply_all(binder, &FUNCTION_LEFT, &TYPE_TEXT, arguments, node);
}

static const Expression *bind_coalesce(const Binder *binder, const Node *node)
{
    const Operand *operands = bind_operands(binder, node);
    g_autofree const Expression **values = g_new(const Expression *, node->count);
    const ValueType *type = NULL;

    for (uint32_t i = 0; i < node->count; i++) {
        if (operands == NULL || !bind_widen(binder, &type, operands[i])) {
            return NULL;
        }
    }
    type = type != NULL ? type : &TYPE_TEXT;
    for (uint32_t i = 0; i < node->count; i++) {
        values[i] = bind_as_type(binder, operands[i], type);
        if (values[i] == NULL) {
            return NULL;
        }
    }
    const Expression *coalesce = expression_new(binder->arena, EXPRESSION_COALESCE, type, values, node->count);
    return constants_fold(binder->constants, coalesce, &node->token);
}

static const Expression *bind_bucket(const Binder *binder, const Node *node)
{
    const Node *column = node->operands[0];

    if (column->kind != NODE_COLUMN) {
        return token_error(binder->error, &column->token, "bucket() takes a column");
    }
    const Expression *value = bind_column(binder, &column->token);
    if (value == NULL || !bind_check_collation(binder, &(Operand){column, value}, 1, ORDER_EQUAL)) {
        return NULL;
    }
    if (type_is_float(value->type)) {
        return token_error(binder->error, &column->token,
                           "bucket() takes no floats, because 0 and -0 are equal but have different texts");
    }
    const Operand count = {node->operands[1], bind_integer(binder, node->operands[1])};
    const Expression *arguments[FUNCTION_MAX_ARGUMENTS] = {bind_column_as(binder, value, &TYPE_TEXT, &column->token),
                                                           require_constant(binder, count, "the number of buckets")};
    return bind_apply_all(binder, value->type == &TYPE_NUMERIC ? &FUNCTION_BUCKET_NUMERIC : &FUNCTION_BUCKET,
                          &TYPE_INTEGER, arguments, node);
}

static const Expression *bind_truth(const Binder *binder, const Node *node, const Function *function)
{
    return bind_apply(binder, function, &TYPE_BOOLEAN, bind_condition(binder, node->operands[0]), &node->token);
}

const Expression *bind_call(const Binder *binder, const Node *node)
{
    switch (node->operation) {
    case OPERATION_NOT:
        return bind_negated(binder, node->operands[0]);
    case OPERATION_IS_NULL:
        return bind_apply(binder, &FUNCTION_IS_NULL, &TYPE_BOOLEAN, bind_node(binder, node->operands[0], &TYPE_TEXT),
                          &node->token);
    case OPERATION_IS_TRUE:
        return bind_truth(binder, node, &FUNCTION_IS_TRUE);
    case OPERATION_IS_FALSE:
        return bind_truth(binder, node, &FUNCTION_IS_FALSE);
    case OPERATION_IS_UNKNOWN:
        return bind_truth(binder, node, &FUNCTION_IS_NULL);
    case OPERATION_SAME:
        return bind_same(binder, node);
    case OPERATION_NEGATE:
        return bind_negate(binder, node);
    case OPERATION_REMAINDER:
        return bind_remainder(binder, node);
    case OPERATION_LIKE:
        return bind_like(binder, node);
    case OPERATION_LEFT:
        return bind_left(binder, node);
    case OPERATION_STARTS_WITH:
        return bind_starts_with(binder, node);
    case OPERATION_COALESCE:
        return bind_coalesce(binder, node);
    case OPERATION_BUCKET:
        return bind_bucket(binder, node);
    }
    g_assert_not_reached();
}
