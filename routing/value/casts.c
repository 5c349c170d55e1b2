#include "routing/value/casts.h"

#include "routing/value/datetime.h"
#include "routing/value/decimal.h"
#include "routing/value/floats.h"

#include <math.h>

bool types_are_compatible(const ValueType *left, const ValueType *right)
{
    return type_is(left, CATEGORY_ENUM) ? left == right : type_is(right, left->family->category);
}

/* All string types convert to each other implicitly, so the first one is kept. */
const ValueType *type_common(const ValueType *first, const ValueType *second)
{
    return second->promotion > first->promotion ? second : first;
}

const ValueType *type_compared(const ValueType *left, const ValueType *right)
{
    if (type_is(left, CATEGORY_STRING)) {
        const bool has_text = left == &TYPE_TEXT || right == &TYPE_TEXT;
        return !has_text && (left == &TYPE_CHAR || right == &TYPE_CHAR) ? &TYPE_CHAR : &TYPE_TEXT;
    }
    /* To compare an integer or a numeric with a real, PostgreSQL converts both to double precision. */
    return type_is_float(left) || type_is_float(right) ? &TYPE_DOUBLE : type_common(left, right);
}

static Datum fit_integer(Datum integer, const ValueType *type)
{
    const bool fits = integer.integer <= type->largest && integer.integer >= -type->largest - 1;

    return fits ? integer : datum_without_value(DATUM_FAILED);
}

static Datum exact_to_integer(const Datum *arguments, const FunctionCall *call)
{
    return fit_integer(decimal_is_integer(arguments) ? arguments[0] : decimal_round(arguments), call->result);
}

static Datum float_to_integer(const Datum *arguments, const FunctionCall *call)
{
    const double rounded = rint(float_number(arguments[0]));
    const bool fits = rounded >= (double)INT64_MIN && rounded < -(double)INT64_MIN;

    return fits ? fit_integer(datum_integer((int64_t)rounded), call->result) : datum_without_value(DATUM_FAILED);
}

static Datum exact_to_float(const Datum *arguments, const FunctionCall *call)
{
    const Datum exact = arguments[0];

    if (!decimal_is_integer(&exact)) {
        return call->result->parse(call->result, exact.text, exact.length);
    }
    return float_datum(call->result == &TYPE_REAL ? (double)(float)exact.integer : (double)exact.integer);
}

static Datum double_to_real(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    const double wide = float_number(arguments[0]);
    const float narrow = (float)wide;
    const bool is_out_of_range = (isinf(narrow) && !isinf(wide)) || (narrow == 0 && wide != 0);

    return is_out_of_range ? datum_without_value(DATUM_FAILED) : float_datum(narrow);
}

static Datum apply_midnight(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(datetime_midnight(arguments[0].integer));
}

static Datum date_to_timestamp(const Datum *arguments, const FunctionCall *call)
{
    const Datum midnight = apply_midnight(arguments, call);

    return midnight.integer != DATETIME_TOO_LATE ? midnight : datum_without_value(DATUM_FAILED);
}

static Datum timestamp_to_date(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(datetime_date_of(arguments[0].integer));
}

static Datum apply_unpad(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    Datum text = arguments[0];

    while (text.length > 0 && text.text[text.length - 1] == ' ') {
        text.length--;
    }
    return text;
}

static Datum boolean_to_text(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    const char *word = datum_is_true(arguments[0]) ? "true" : "false";

    return datum_text(word, strlen(word));
}

const Function FUNCTION_UNPAD = {.apply = apply_unpad};
const Function FUNCTION_MIDNIGHT = {.apply = apply_midnight};
static const Function EXACT_TO_INTEGER = {.apply = exact_to_integer};
static const Function FLOAT_TO_INTEGER = {.apply = float_to_integer};
static const Function EXACT_TO_FLOAT = {.apply = exact_to_float};
static const Function DOUBLE_TO_REAL = {.apply = double_to_real};
static const Function DATE_TO_TIMESTAMP = {.apply = date_to_timestamp};
static const Function TIMESTAMP_TO_DATE = {.apply = timestamp_to_date};
static const Function BOOLEAN_TO_TEXT = {.apply = boolean_to_text};

static bool find_for_numbers(const ValueType *from, const ValueType *to, const Function **function)
{
    if (type_is_float(to) && !type_is_float(from)) {
        *function = &EXACT_TO_FLOAT;
    } else if (to->promotion < from->promotion && type_is_integer(to)) {
        *function = type_is_float(from) ? &FLOAT_TO_INTEGER : &EXACT_TO_INTEGER;
    } else if (to == &TYPE_REAL) {
        *function = &DOUBLE_TO_REAL;
    }
    return !type_is_float(from) || to != &TYPE_NUMERIC;
}

bool cast_find(const ValueType *from, const ValueType *to, const Function **function)
{
    *function = NULL;
    if (from == to) {
        return true;
    }
    if (type_is(to, CATEGORY_STRING)) {
        if (from == &TYPE_CHAR || from == &TYPE_BOOLEAN) {
            *function = from == &TYPE_CHAR ? &FUNCTION_UNPAD : &BOOLEAN_TO_TEXT;
        }
        return !type_is(from, CATEGORY_NUMBER) && !type_is(from, CATEGORY_TIME);
    }
    if (!types_are_compatible(from, to)) {
        return from == &TYPE_BOOLEAN && to == &TYPE_INTEGER;
    }
    if (type_is(to, CATEGORY_NUMBER)) {
        return find_for_numbers(from, to, function);
    }
    /* In UTC, timestamps with and without a zone are the same. */
    if (from->family != to->family) {
        *function = from == &TYPE_DATE ? &DATE_TO_TIMESTAMP : &TIMESTAMP_TO_DATE;
    }
    return true;
}
