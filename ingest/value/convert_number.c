#include "ingest/value/convert_number.h"

#include "base/bytes.h"
#include "base/decimal_text.h"
#include "plan/type_oids.h"
#include "routing/value/floats.h"

#include <float.h>

enum {
    BIGINT_DIGITS = 19,
    OPENLOGREPLICATOR_FLOAT_DIGITS = 6
};

/* The number is 0.DIGITS times ten to the `point`. */
typedef struct {
    bool is_negative;
    bool has_exponent;
    const uint8_t *first; /* the first digit that is not 0; a point may stand among the next */
    int64_t digits;       /* up to the last that is not 0 */
    int64_t point;
} NumberShape;

static void skip_sign(Cursor *in)
{
    in->at += cursor_left(in) > 0 && (*in->at == '-' || *in->at == '+');
}

static void skip_digits(Cursor *in)
{
    while (in->at < in->end && *in->at >= '0' && *in->at <= '9') {
        in->at++;
    }
}

static bool read_number(Value value, NumberShape *number)
{
    DecimalText text;

    if (!decimal_text_read(value.text, value.length, &text) || ABS(text.exponent) > DECIMAL_MAX_EXPONENT) {
        return false;
    }
    const int64_t magnitude = decimal_digits_magnitude(&text.digits);
    const int64_t digits = magnitude + decimal_digits_scale(&text.digits);
    const char *first = text.digits.whole_count > 0 ? text.digits.whole : text.digits.fraction - magnitude;

    *number = (NumberShape){text.digits.is_negative, text.has_exponent, (const uint8_t *)first, digits,
                            digits > 0 ? magnitude + text.exponent : 0};
    return true;
}

/* Writes `digits` bytes. */
static uint8_t *put_significant_digits(uint8_t *at, const NumberShape *number)
{
    const uint8_t *digit = number->first;

    for (int64_t i = 0; i < number->digits; i++) {
        digit += *digit == '.';
        *at++ = *digit++;
    }
    return at;
}

static bool is_nan_or_infinity(Value value)
{
    static const char *const words[] = {"nan", "inf", "infinity"};
    Cursor in = cursor_over(value.text, value.length);

    skip_sign(&in);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (cursor_left(&in) == strlen(words[i]) &&
            g_ascii_strncasecmp((const char *)in.at, words[i], cursor_left(&in)) == 0) {
            return true;
        }
    }
    return false;
}

static bool refuse_base64(Value value, GError **error)
{
    conversion_fail(error, ERROR_PROBLEM, value, "the value may be a decimal in base64, and the record has no schema");
    error_hint(error, "set value.converter.schemas.enable=true in Debezium");
    return conversion_hint_old_records(error);
}

/* Java prints a large double as 1.5E7, and a decimal as 1.5E+7. */
static bool is_java_double(const ValueConversion *conversion, Value value)
{
    if (conversion->from->type != FEED_UNTYPED) {
        return conversion->from->type == FEED_DOUBLE;
    }
    const char *exponent = memchr(value.text, 'E', value.length);
    return exponent != NULL && exponent + 1 < value.text + value.length && g_ascii_isdigit(exponent[1]);
}

/* Debezium's schema does not tell a BINARY_DOUBLE from a NUMBER that it has rounded to a double. */
static bool check_is_exact(const ValueConversion *conversion, Value value, GError **error)
{
    if (conversion->from->may_be_base64) {
        return refuse_base64(value, error);
    }
    if (conversion->format != PB__FEED_FORMAT__DEBEZIUM || !is_java_double(conversion, value)) {
        return true;
    }
    conversion_fail(error, ERROR_PROBLEM, value, "the feed gives a double for the type %s, so it may have been rounded",
                    conversion->to->type);
    error_hint(error, "set decimal.handling.mode=precise and value.converter.schemas.enable=true in Debezium");
    error_hint(error, "if the column is a BINARY_DOUBLE in Oracle, make it double precision in the copy");
    return conversion_hint_old_records(error);
}

bool convert_to_integer(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    Cursor in = cursor_over(value->text, value->length);
    NumberShape number;

    if (!check_is_exact(conversion, *value, error)) {
        return false;
    }
    skip_sign(&in);
    skip_digits(&in);
    if (cursor_left(&in) == 0) {
        return true;
    }
    if (!read_number(*value, &number)) {
        return conversion_misfit(conversion, *value, "a whole number", error);
    }
    if (number.digits > number.point || number.point > BIGINT_DIGITS) {
        return conversion_would_change(conversion, *value, number.digits > number.point ? "round" : "not hold",
                                       "numeric", error);
    }
    g_string_assign(scratch, number.digits == 0 ? "0" : number.is_negative ? "-" : "");
    uint8_t *at = put_significant_digits(bytes_reserve(scratch, BIGINT_DIGITS), &number);
    bytes_advance(scratch, put_bytes(at, "0000000000000000000", (size_t)(number.point - number.digits)));
    *value = conversion_result(scratch);
    return true;
}

bool convert_to_numeric(const ValueConversion *conversion, Value value, GError **error)
{
    const int32_t typmod = conversion->to->base_typmod;
    NumberShape number;

    if (!check_is_exact(conversion, value, error)) {
        return false;
    }
    if (!read_number(value, &number)) {
        return is_nan_or_infinity(value) || conversion_misfit(conversion, value, "a number", error);
    }
    return typmod < TYPMOD_OFFSET || number.digits == 0 ||
           number.digits - number.point <= typmod_numeric_scale(typmod) ||
           conversion_would_change(conversion, value, "round", "numeric, without a scale", error);
}

/* Whether `stored`, rounded to as many digits as `number` has, is that number. */
static bool prints_as(double stored, const NumberShape *number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    uint8_t digits[2][DBL_DECIMAL_DIG];
    NumberShape printed;

    if (number->digits > DBL_DECIMAL_DIG) {
        return false;
    }
    const int length = g_snprintf(text, sizeof text, "%.*e", (int)number->digits - 1, stored);
    if (!read_number((Value){text, (uint32_t)length, VALUE_TEXT}, &printed) || printed.digits != number->digits) {
        return false;
    }
    put_significant_digits(digits[0], number);
    put_significant_digits(digits[1], &printed);
    return printed.point == number->point && memcmp(digits[0], digits[1], (size_t)number->digits) == 0;
}

static bool needs_digits(Datum stored, int digits, FloatWidth width)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const int length = g_snprintf(text, sizeof text, "%.*e", digits - 2, float_number(stored));

    return digits == 1 || float_parse(text, (uint32_t)length, width).integer != stored.integer;
}

/* PostgreSQL prints the fewest digits that identify a float. */
static bool reads_back_equal(const ValueConversion *conversion, Value value, const NumberShape *number,
                             FloatWidth width)
{
    const bool is_single = width == FLOAT_SINGLE;

    if (number->digits <= (is_single ? FLT_DIG : DBL_DIG) &&
        ABS(number->point) < -(is_single ? FLT_MIN_10_EXP : DBL_MIN_10_EXP)) {
        return true;
    }
    /* Feeds write an exponent only for a binary float, and may give it more digits than it needs. */
    const bool is_binary = conversion->from->type == FEED_UNTYPED && number->has_exponent;
    const Datum stored = float_parse(value.text, value.length, width);
    return stored.state == DATUM_PRESENT && prints_as(float_number(stored), number) &&
           (is_binary || needs_digits(stored, (int)number->digits, width));
}

bool convert_to_float(const ValueConversion *conversion, Value value, GError **error)
{
    const FloatWidth width = conversion->to->base_type_oid == OID_FLOAT4 ? FLOAT_SINGLE : FLOAT_DOUBLE;
    NumberShape number;

    if (conversion->from->may_be_base64) {
        return refuse_base64(value, error);
    }
    if (conversion->from->type == (width == FLOAT_SINGLE ? FEED_FLOAT : FEED_DOUBLE)) {
        return true;
    }
    if (!read_number(value, &number)) {
        return is_nan_or_infinity(value) || conversion_misfit(conversion, value, "a number", error);
    }
    if (conversion_is_untyped(conversion, PB__FEED_FORMAT__OPENLOGREPLICATOR) &&
        number.digits == OPENLOGREPLICATOR_FLOAT_DIGITS) {
        conversion_fail(error, ERROR_PROBLEM, value,
                        "the value may be a BINARY_FLOAT or BINARY_DOUBLE that OpenLogReplicator rounded to 6 digits");
        error_hint(error, "set \"schema\": 7 in OpenLogReplicator's format, so that its records give the type");
        return error_hint(error, "if the column is a NUMBER in Oracle, you can instead make it numeric in the copy");
    }
    return conversion->may_round || reads_back_equal(conversion, value, &number, width) ||
           conversion_would_change(conversion, value, "round", "numeric", error);
}
