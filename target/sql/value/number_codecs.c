/* Booleans, integers, decimals and floats in numeric columns. The normal form of a decimal is PostgreSQL's text without
 * zeros at the end of its fraction. */
#include "base/decimal_text.h"
#include "target/sql/value/column_codec.h"
#include "target/sql/value/sql_types.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    INT64_DIGITS = 19,
    /* A decimal that goes into a double has a scale within this, so its text fits into FLOAT_TEXT_BYTES. */
    MAX_DOUBLE_SCALE = 30,
    FLOAT_TEXT_BYTES = 64
};

static bool is_exact_number(const SourceType *source)
{
    return source->logical == LOGICAL_BOOLEAN || source->logical == LOGICAL_INTEGER ||
           source->logical == LOGICAL_DECIMAL;
}

/* Only the column's scale tells how many zeros the source prints. */
static bool prints_one_way(const SourceType *source)
{
    return source->precision != UNLIMITED;
}

static ValueRefusal refuse_other_text(const Value *value)
{
    const bool is_word = value->length > 0 && g_ascii_isalpha(value->text[value->length - 1]);

    return is_word ? REFUSAL_NOT_FINITE : REFUSAL_MALFORMED;
}

static bool holds_all_integers(const ColumnCodec *codec)
{
    const SourceType *source = &codec->source;

    if (source->logical == LOGICAL_BOOLEAN) {
        return true;
    }
    if (source->logical == LOGICAL_INTEGER) {
        return codec->min < 0 && codec->max >= INT64_MAX >> (64 - 8 * source->bytes);
    }
    return codec->min < 0 && source->precision != UNLIMITED && source->scale <= 0 &&
           source->precision - source->scale < log10((double)codec->max);
}

static bool set_up_integer(ColumnCodec *codec, const SqlCodecRequest *request)
{
    const bool is_unsigned =
        codec->rule->is_unsigned || type_dialect_is_unsigned(codec->types, request->column->declared);
    const char *width = strchr(request->column->declared, '(');
    const int64_t declared_bits = width != NULL ? g_ascii_strtoll(width + 1, NULL, 10) : 1;
    const int64_t bits = codec->rule->bits > 0 ? codec->rule->bits : CLAMP(declared_bits, 1, 63);

    codec->max = INT64_MAX >> (is_unsigned ? 63 - MIN(bits, 63) : 64 - bits);
    codec->min = is_unsigned ? 0 : -codec->max - 1;
    codec->base.binding = BIND_INTEGER;
    codec->base.is_reversible = prints_one_way(&codec->source);
    codec->base.is_narrower = !holds_all_integers(codec);
    return is_exact_number(&codec->source);
}

static ValueRefusal encode_integer(ColumnCodec *codec, const Value *value, SqlValue *result,
                                   G_GNUC_UNUSED GStringChunk *scratch)
{
    DecimalDigits digits;
    uint64_t magnitude = 0;

    if (!decimal_digits_read(value->text, value->length, &digits)) {
        return refuse_other_text(value);
    }
    if (digits.fraction_count > 0) {
        return REFUSAL_FRACTION;
    }
    if (digits.whole_count > INT64_DIGITS) {
        return REFUSAL_RANGE;
    }
    for (int i = 0; i < digits.whole_count; i++) {
        magnitude = magnitude * 10 + (uint64_t)(digits.whole[i] - '0');
    }
    if (magnitude > (digits.is_negative ? 0 - (uint64_t)codec->min : (uint64_t)codec->max)) {
        return REFUSAL_RANGE;
    }
    *result = sql_integer((int64_t)(digits.is_negative ? 0 - magnitude : magnitude));
    return REFUSAL_NONE;
}

static bool decode_integer(ColumnCodec *codec, const SqlValue *value, GString *text)
{
    char digits[INT64_DIGITS + 2];

    if (value->kind != SQL_VALUE_INTEGER) {
        return false;
    }
    const int length = g_snprintf(digits, sizeof(digits), "%" G_GINT64_FORMAT, value->integer);
    return decimal_text_print(digits, (size_t)length, codec->source.scale, text);
}

const CodecFamily INTEGER_CODEC = {set_up_integer, encode_integer, NULL, decode_integer};

static bool set_up_decimal(ColumnCodec *codec, const SqlCodecRequest *request)
{
    const SqlColumnInfo *column = request->column;
    const TypeDialect *types = codec->types;
    const bool floats = column->precision < 0 && column->scale < 0;
    const DecimalSize wanted = sql_types_decimal_size(types, &codec->source);

    codec->max_digits = column->precision > 0 ? (int)column->precision : types->max_precision;
    codec->max_scale = floats ? INT_MAX : (int)column->scale;
    codec->max_magnitude = floats ? types->max_exponent : codec->max_digits - codec->max_scale;
    codec->min_magnitude = floats ? 1 - types->max_exponent : INT_MIN;
    codec->min = type_dialect_is_unsigned(types, column->declared) ? 0 : INT64_MIN;
    codec->base.binding = BIND_TEXT;
    codec->base.is_reversible = prints_one_way(&codec->source);
    codec->base.is_narrower = (codec->min == 0 && codec->source.logical != LOGICAL_BOOLEAN) ||
                              (!floats && (wanted.precision == UNLIMITED || codec->max_scale < wanted.scale ||
                                           codec->max_magnitude < wanted.precision - wanted.scale));
    return is_exact_number(&codec->source);
}

static ValueRefusal check_digits(const ColumnCodec *codec, const DecimalDigits *digits)
{
    if (digits->whole_count + digits->fraction_count == 0) {
        return REFUSAL_NONE;
    }
    const int magnitude = decimal_digits_magnitude(digits);
    const int scale = decimal_digits_scale(digits);
    if (magnitude > codec->max_magnitude || magnitude < codec->min_magnitude ||
        (digits->is_negative && codec->min == 0)) {
        return REFUSAL_RANGE;
    }
    if (scale > codec->max_scale) {
        return REFUSAL_FRACTION;
    }
    return magnitude + scale > codec->max_digits ? REFUSAL_DIGITS : REFUSAL_NONE;
}

static ValueRefusal encode_decimal(ColumnCodec *codec, const Value *value, SqlValue *result,
                                   G_GNUC_UNUSED GStringChunk *scratch)
{
    DecimalDigits digits;

    if (!decimal_digits_read(value->text, value->length, &digits)) {
        return refuse_other_text(value);
    }
    const char *end =
        digits.fraction_count > 0 ? digits.fraction + digits.fraction_count : digits.whole + digits.whole_count;
    *result = sql_text_of(value->text, (size_t)(end - value->text));
    return check_digits(codec, &digits);
}

static void normalize_decimal(ColumnCodec *codec, SqlValue *value, GStringChunk *scratch)
{
    GString *text = codec->buffer;

    if (value->kind == SQL_VALUE_TEXT && decimal_text_print(value->bytes, value->length, 0, text)) {
        *value = sql_text_of(scratch_copy(scratch, text->str, text->len), text->len);
    }
}

static bool decode_decimal(ColumnCodec *codec, const SqlValue *value, GString *text)
{
    return value->kind == SQL_VALUE_TEXT && decimal_text_print(value->bytes, value->length, codec->source.scale, text);
}

const CodecFamily DECIMAL_CODEC = {set_up_decimal, encode_decimal, normalize_decimal, decode_decimal};

static bool set_up_float(ColumnCodec *codec, G_GNUC_UNUSED const SqlCodecRequest *request)
{
    const SourceType *source = &codec->source;

    codec->base.binding = BIND_REAL;
    codec->base.is_reversible = true;
    if (codec->storage == STORES_SINGLE) {
        return source->logical == LOGICAL_FLOAT && source->bytes == sizeof(float);
    }
    /* Each decimal of up to DBL_DIG digits has a double of its own, which prints as that decimal. */
    return source->logical == LOGICAL_FLOAT || (is_exact_number(source) && source->precision != UNLIMITED &&
                                                source->precision <= DBL_DIG && ABS(source->scale) <= MAX_DOUBLE_SCALE);
}

/* A `real` is read from its text, so that 0.1 becomes the double 0.1. Not all databases keep the sign of -0. */
static ValueRefusal encode_float(ColumnCodec *codec, const Value *value, SqlValue *result,
                                 G_GNUC_UNUSED GStringChunk *scratch)
{
    char text[FLOAT_TEXT_BYTES];
    char *end = NULL;

    if (value->length == 0 || value->length >= sizeof(text)) {
        return REFUSAL_MALFORMED;
    }
    memcpy(text, value->text, value->length);
    text[value->length] = '\0';
    const double number = codec->storage == STORES_SINGLE ? strtof(text, &end) : strtod(text, &end);
    if (*end != '\0') {
        return REFUSAL_MALFORMED;
    }
    if (isnan(number) || (isinf(number) && !codec->types->holds_infinity)) {
        return REFUSAL_NOT_FINITE;
    }
    *result = (SqlValue){SQL_VALUE_REAL, .real = number == 0 ? 0 : number};
    return REFUSAL_NONE;
}

/* A column that takes several kinds of value stores 2.0 as 2. */
static void normalize_float(G_GNUC_UNUSED ColumnCodec *codec, SqlValue *value, G_GNUC_UNUSED GStringChunk *scratch)
{
    if (value->kind == SQL_VALUE_INTEGER) {
        const double number = (double)value->integer;
        if (number < 0x1p63 && (int64_t)number == value->integer) {
            *value = (SqlValue){SQL_VALUE_REAL, .real = number};
        }
    } else if (value->kind == SQL_VALUE_REAL && value->real == 0) {
        value->real = 0;
    }
}

/* Prints it with an exponent, and with the fewest digits that give it back, but for zeros at their end. */
static void print_shortest(const ColumnCodec *codec, double number, char text[FLOAT_TEXT_BYTES])
{
    const bool is_single = codec->storage == STORES_SINGLE;
    const bool is_subnormal = fabs(number) < (is_single ? FLT_MIN : DBL_MIN);

    for (int digits = is_subnormal ? 1 : is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        g_snprintf(text, FLOAT_TEXT_BYTES, "%.*e", digits - 1, number);
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == number) {
            return;
        }
    }
}

static bool decode_float(ColumnCodec *codec, const SqlValue *value, GString *text)
{
    char shortest[FLOAT_TEXT_BYTES];

    if (value->kind != SQL_VALUE_REAL || isnan(value->real)) {
        return false;
    }
    if (isinf(value->real)) {
        g_string_assign(text, value->real < 0 ? "-Infinity" : "Infinity");
        return true;
    }
    print_shortest(codec, value->real, shortest);
    const char *exponent = strchr(shortest, 'e');
    const long power = strtol(exponent + 1, NULL, 10);
    const int most = codec->source.bytes == sizeof(float) ? FLT_DIG : DBL_DIG;
    if (codec->source.logical != LOGICAL_FLOAT || (power >= -4 && power < most)) {
        return decimal_text_print(shortest, strlen(shortest), codec->source.scale, text);
    }
    const bool is_printed = decimal_text_print(shortest, (size_t)(exponent - shortest), 0, text);
    g_string_append(text, exponent);
    return is_printed;
}

const CodecFamily FLOAT_CODEC = {set_up_float, encode_float, normalize_float, decode_float};
