#include "routing/value/functions.h"

#include "routing/value/decimal.h"
#include "routing/value/floats.h"

static Datum apply_is_null(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(arguments[0].state == DATUM_NULL);
}

static Datum apply_is_true(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(datum_is_true(arguments[0]));
}

static Datum apply_is_false(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(arguments[0].state == DATUM_PRESENT && arguments[0].integer == 0);
}

static Datum apply_same(const Datum *arguments, const FunctionCall *call)
{
    return datum_integer(datum_same(call->argument->family, &arguments[0], &arguments[1]));
}

static Datum negate_integer(const Datum *arguments, const FunctionCall *call)
{
    const int64_t operand = arguments[0].integer;

    return operand < -call->result->largest ? datum_without_value(DATUM_FAILED) : datum_integer(-operand);
}

static Datum negate_numeric(const Datum *arguments, const FunctionCall *call)
{
    return decimal_negate(&arguments[0], call->room);
}

static Datum negate_float(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return float_datum(-float_number(arguments[0]));
}

static Datum remainder_integer(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    const int64_t divisor = arguments[1].integer;

    if (divisor == 0) {
        return datum_without_value(DATUM_FAILED);
    }
    /* INT64_MIN % -1 traps in C. */
    return datum_integer(divisor == -1 ? 0 : arguments[0].integer % divisor);
}

static Datum remainder_numeric(const Datum *arguments, const FunctionCall *call)
{
    return decimal_remainder(&arguments[0], &arguments[1], call->room);
}

static ArgumentError check_divisor(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    if (!decimal_can_divide(&arguments[1])) {
        return (ArgumentError){"a divisor must be a bigint, or have at most 18 digits", 1};
    }
    return (ArgumentError){decimal_is_integer(&arguments[1]) && arguments[1].integer == 0 ? "division by zero" : NULL,
                           1};
}

static Datum apply_label_position(const Datum *arguments, const FunctionCall *call)
{
    const Datum *label = g_hash_table_lookup(call->argument->labels, &arguments[0]);

    return label != NULL ? datum_integer(label - call->argument->first_label) : datum_without_value(DATUM_FAILED);
}

const Function FUNCTION_NOT = {.apply = apply_is_false};
const Function FUNCTION_IS_NULL = {.apply = apply_is_null, .accepts_null = true};
const Function FUNCTION_IS_TRUE = {.apply = apply_is_true, .accepts_null = true};
const Function FUNCTION_IS_FALSE = {.apply = apply_is_false, .accepts_null = true};
const Function FUNCTION_SAME = {.apply = apply_same, .accepts_null = true};
const Function FUNCTION_NEGATE_INTEGER = {.apply = negate_integer};
const Function FUNCTION_NEGATE_NUMERIC = {.apply = negate_numeric, .needs_room = true};
const Function FUNCTION_NEGATE_FLOAT = {.apply = negate_float};
const Function FUNCTION_REMAINDER_INTEGER = {.apply = remainder_integer, .check_arguments = check_divisor};
const Function FUNCTION_REMAINDER_NUMERIC = {
    .apply = remainder_numeric, .needs_room = true, .check_arguments = check_divisor};
const Function FUNCTION_LABEL_POSITION = {.apply = apply_label_position};
