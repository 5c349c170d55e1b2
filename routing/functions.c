#include "routing/functions.h"

static Datum apply_not(const Datum *arguments, G_GNUC_UNUSED const ValueType *result)
{
    return datum_integer(!datum_is_true(arguments[0]));
}

static Datum apply_is_null(const Datum *arguments, G_GNUC_UNUSED const ValueType *result)
{
    return datum_integer(arguments[0].state == DATUM_NULL);
}

static Datum apply_negate(const Datum *arguments, const ValueType *result)
{
    const int64_t operand = arguments[0].integer;

    return operand < -result->largest ? datum_without_value(DATUM_FAILED) : datum_integer(-operand);
}

static Datum apply_remainder(const Datum *arguments, G_GNUC_UNUSED const ValueType *result)
{
    const int64_t divisor = arguments[1].integer;

    if (divisor == 0) {
        return datum_without_value(DATUM_FAILED);
    }
    /* INT64_MIN % -1 traps in C. */
    return datum_integer(divisor == -1 ? 0 : arguments[0].integer % divisor);
}

static const char *object_to_zero(Datum divisor)
{
    return divisor.integer == 0 ? "division by zero" : NULL;
}

const Function FUNCTION_NOT = {
    .parameters = {{.type = &TYPE_BOOLEAN}},
    .result = &TYPE_BOOLEAN,
    .apply = apply_not,
};

const Function FUNCTION_IS_NULL = {
    .result = &TYPE_BOOLEAN,
    .sees_null = true,
    .apply = apply_is_null,
};

const Function FUNCTION_NEGATE = {
    .parameters = {{.type = &TYPE_BIGINT}},
    .apply = apply_negate,
};

/* PostgreSQL may give a remainder a narrower type. That never shows: it is not its type's least value. */
const Function FUNCTION_REMAINDER = {
    .parameters = {{.type = &TYPE_BIGINT}, {.type = &TYPE_BIGINT, .objection = object_to_zero}},
    .result = &TYPE_BIGINT,
    .apply = apply_remainder,
};
