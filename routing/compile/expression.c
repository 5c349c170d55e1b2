#include "routing/compile/expression.h"

typedef Datum Evaluate(const Expression *expression, const Datum *row, uint32_t spoke);

Expression *expression_new(Arena *arena, ExpressionKind kind, const ValueType *type, const Expression *const *operands,
                           uint32_t count)
{
    Expression *expression = ARENA_ARRAY(arena, Expression, 1);

    *expression = (Expression){.kind = kind, .reads_row = kind == EXPRESSION_COLUMN, .type = type, .count = count};
    expression->operands = count > 0 ? ARENA_ARRAY(arena, const Expression *, count) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        expression->operands[i] = operands[i];
        expression->reads_row = expression->reads_row || operands[i]->reads_row;
        expression->reads_spoke = expression->reads_spoke || operands[i]->reads_spoke;
    }
    return expression;
}

const Expression *expression_join(Arena *arena, ExpressionKind kind, const GPtrArray *terms)
{
    if (terms->len == 1) {
        return terms->pdata[0];
    }
    g_autoptr(GArray) flat = g_array_new(FALSE, FALSE, sizeof(const Expression *));
    for (guint i = 0; i < terms->len; i++) {
        const Expression *term = terms->pdata[i];

        if (term->kind == kind) {
            g_array_append_vals(flat, term->operands, term->count);
        } else {
            g_array_append_val(flat, term);
        }
    }
    return expression_new(arena, kind, &TYPE_BOOLEAN, &g_array_index(flat, const Expression *, 0), flat->len);
}

/* The result of a strict operator when one of `values` is null or has failed. PostgreSQL's planner removes an operator
 * that has a null constant, so its other operands cannot fail. */
static Datum missing_value(const Expression *expression, const Datum *values)
{
    DatumState state = DATUM_NULL;

    for (uint32_t i = 0; i < expression->count; i++) {
        if (values[i].state == DATUM_NULL && !expression->operands[i]->reads_row) {
            return values[i];
        }
        state = values[i].state == DATUM_FAILED ? DATUM_FAILED : state;
    }
    return datum_without_value(state);
}

static Datum call_value(const Expression *call, const Datum *row, uint32_t spoke)
{
    Datum arguments[FUNCTION_MAX_ARGUMENTS];
    bool usable = true;

    for (uint32_t i = 0; i < call->count; i++) {
        arguments[i] = expression_value(call->operands[i], row, spoke);
        usable &= arguments[i].state == DATUM_PRESENT ||
                  (arguments[i].state == DATUM_NULL && call->call.function->accepts_null);
    }
    return usable ? call->call.function->apply(arguments, &call->call) : missing_value(call, arguments);
}

static Datum coalesce_value(const Expression *coalesce, const Datum *row, uint32_t spoke)
{
    Datum value = datum_without_value(DATUM_NULL);

    for (uint32_t i = 0; i < coalesce->count && value.state == DATUM_NULL; i++) {
        value = expression_value(coalesce->operands[i], row, spoke);
    }
    return value;
}

static Datum compare_value(const Expression *compare, const Datum *row, uint32_t spoke)
{
    const Datum sides[] = {
        expression_value(compare->operands[0], row, spoke),
        expression_value(compare->operands[1], row, spoke),
    };

    if (sides[0].state != DATUM_PRESENT || sides[1].state != DATUM_PRESENT) {
        return missing_value(compare, sides);
    }
    const int sign = compare->operands[0]->type->family->compare(&sides[0], &sides[1]);
    const Order unequal = sign < 0 ? ORDER_LESS : ORDER_GREATER;
    return datum_integer((compare->accepted & (sign == 0 ? ORDER_EQUAL : unequal)) != 0);
}

static Datum member_value(const Expression *member, const Datum *row, uint32_t spoke)
{
    const Datum subject = expression_value(member->operands[0], row, spoke);
    const DatumSet list = expression_list(member->operands[1], spoke);

    /* To PostgreSQL, IN (NULL) is an operator with a null constant. */
    if (list.count == 0 && list.has_null) {
        return datum_without_value(DATUM_NULL);
    }
    /* `NULL = ANY('{}')` is false, not null. */
    if (subject.state == DATUM_NULL && list.count == 0) {
        return datum_integer(false);
    }
    if (subject.state != DATUM_PRESENT) {
        return subject;
    }
    const bool found = datum_set_locate(member->operands[0]->type->family, list, &subject) % 2 == 1;
    return !found && list.has_null ? datum_without_value(DATUM_NULL) : datum_integer(found);
}

static Datum junction_value(const Expression *junction, const Datum *row, uint32_t spoke, Evaluate *evaluate)
{
    const bool decisive = junction->kind == EXPRESSION_OR;
    Datum result = datum_integer(!decisive);

    for (uint32_t i = 0; i < junction->count; i++) {
        const Datum operand = evaluate(junction->operands[i], row, spoke);

        if (operand.state == DATUM_PRESENT && datum_is_true(operand) == decisive) {
            return operand;
        }
        if (operand.state != DATUM_PRESENT && result.state != DATUM_FAILED) {
            result = operand;
        }
    }
    return result;
}

Datum expression_value(const Expression *expression, const Datum *row, uint32_t spoke)
{
    switch (expression->kind) {
    case EXPRESSION_COLUMN:
        return row[expression->column_read];
    case EXPRESSION_CONSTANT:
        return *expression_constant(expression, spoke);
    case EXPRESSION_CALL:
        return call_value(expression, row, spoke);
    case EXPRESSION_COALESCE:
        return coalesce_value(expression, row, spoke);
    case EXPRESSION_COMPARE:
        return compare_value(expression, row, spoke);
    case EXPRESSION_MEMBER:
        return member_value(expression, row, spoke);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return junction_value(expression, row, spoke, expression_value);
    case EXPRESSION_LIST:
        break;
    }
    return datum_without_value(DATUM_FAILED);
}

Datum expression_holds(const Expression *condition, const Datum *row, uint32_t spoke)
{
    if (condition->kind == EXPRESSION_AND || condition->kind == EXPRESSION_OR) {
        return junction_value(condition, row, spoke, expression_holds);
    }
    const Datum value = expression_value(condition, row, spoke);
    return value.state == DATUM_NULL ? datum_integer(false) : value;
}

bool expression_constant_arguments(const Expression *call, uint32_t spoke, Datum *arguments)
{
    for (uint32_t i = 1; i < call->count; i++) {
        if (call->operands[i]->kind != EXPRESSION_CONSTANT) {
            return false;
        }
        arguments[i] = *expression_constant(call->operands[i], spoke);
        if (arguments[i].state != DATUM_PRESENT) {
            return false;
        }
    }
    return true;
}

bool expression_same(const Expression *left, const Expression *right)
{
    if (left->kind != right->kind || left->type->family != right->type->family || left->count != right->count) {
        return false;
    }
    for (uint32_t i = 0; i < left->count; i++) {
        if (!expression_same(left->operands[i], right->operands[i])) {
            return false;
        }
    }
    switch (left->kind) {
    case EXPRESSION_COLUMN:
        return left->column_read == right->column_read;
    case EXPRESSION_CONSTANT:
        return datum_same(left->type->family, left->constants, right->constants);
    case EXPRESSION_CALL:
        return left->call.function == right->call.function && left->call.result == right->call.result;
    case EXPRESSION_COALESCE:
        return true;
    default:
        return false;
    }
}
