#include "routing/value/decimal.h"

enum {
    BIGINT_MAX_DIGITS = 19,
    MILLION_DIGITS = 6,
    MILLIONTHS_MAX_WHOLE_DIGITS = 12,
};

/* In sort order. */
typedef enum {
    CLASS_MINUS_INFINITY,
    CLASS_NEGATIVE,
    CLASS_NOT_NEGATIVE,
    CLASS_INFINITY,
    CLASS_NAN,
} NumericClass;

/* The parts of a numeric. It may point into itself, so it must not be copied. */
typedef struct {
    NumericClass class;
    const char *whole;
    uint32_t whole_digits;
    const char *fraction;
    uint32_t fraction_digits;
    char room[BIGINT_MAX_DIGITS + 1];
} Digits;

Datum decimal_parse_integer(const char *text, uint32_t length, int64_t largest)
{
    const uint32_t sign_bytes = length > 0 && text[0] == '-' ? 1 : 0;
    const uint32_t digits = length - sign_bytes;
    uint64_t magnitude = 0;

    if (digits == 0 || digits > BIGINT_MAX_DIGITS || (text[sign_bytes] == '0' && length > 1)) {
        return datum_without_value(DATUM_FAILED);
    }
    for (uint32_t i = sign_bytes; i < length; i++) {
        const unsigned digit = (unsigned)(text[i] - '0');
        if (digit > 9) {
            return datum_without_value(DATUM_FAILED);
        }
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)largest + sign_bytes) {
        return datum_without_value(DATUM_FAILED);
    }
    return datum_integer((int64_t)(sign_bytes > 0 ? -magnitude : magnitude));
}

static NumericClass class_of_text(const char *text, uint32_t length)
{
    if (text_spells(text, length, "NaN")) {
        return CLASS_NAN;
    }
    if (text[0] == '-') {
        return text_spells(text, length, "-Infinity") ? CLASS_MINUS_INFINITY : CLASS_NEGATIVE;
    }
    return text_spells(text, length, "Infinity") ? CLASS_INFINITY : CLASS_NOT_NEGATIVE;
}

static bool is_finite(NumericClass class)
{
    return class == CLASS_NEGATIVE || class == CLASS_NOT_NEGATIVE;
}

static void spell_magnitude(uint64_t magnitude, Digits *digits)
{
    char *end = digits->room + sizeof digits->room;
    char *at = end;

    do {
        *--at = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    digits->whole = at;
    digits->whole_digits = (uint32_t)(end - at);
    digits->fraction = end;
    digits->fraction_digits = 0;
}

static void take_apart(const Datum *numeric, Digits *digits)
{
    if (decimal_is_integer(numeric)) {
        const uint64_t bits = (uint64_t)numeric->integer;

        digits->class = numeric->integer < 0 ? CLASS_NEGATIVE : CLASS_NOT_NEGATIVE;
        spell_magnitude(numeric->integer < 0 ? -bits : bits, digits);
        return;
    }
    const char *end = numeric->text + numeric->length;
    const char *point = memchr(numeric->text, '.', numeric->length);

    digits->class = class_of_text(numeric->text, numeric->length);
    digits->whole = numeric->text + (numeric->text[0] == '-');
    digits->whole_digits = (uint32_t)((point != NULL ? point : end) - digits->whole);
    digits->fraction = point != NULL ? point + 1 : end;
    digits->fraction_digits = (uint32_t)(end - digits->fraction);
}

/* `place` counts from the first digit of the whole part. Beyond the last digit, the result is 0. */
static unsigned digit_at(const Digits *digits, uint32_t place)
{
    if (place < digits->whole_digits) {
        return (unsigned)(digits->whole[place] - '0');
    }
    place -= digits->whole_digits;
    return place < digits->fraction_digits ? (unsigned)(digits->fraction[place] - '0') : 0;
}

/* The absolute value with the point moved right by `scale` digits. The caller has checked that it fits. */
static uint64_t scaled(const Digits *digits, uint32_t scale)
{
    uint64_t magnitude = 0;

    for (uint32_t place = 0; place < digits->whole_digits + scale; place++) {
        magnitude = magnitude * 10 + digit_at(digits, place);
    }
    return magnitude;
}

uint32_t decimal_trimmed_length(const char *text, uint32_t length)
{
    if (memchr(text, '.', length) == NULL) {
        return length;
    }
    while (text[length - 1] == '0') {
        length--;
    }
    return length - (text[length - 1] == '.');
}

static bool is_canonical(const Datum *numeric)
{
    Digits digits;

    take_apart(numeric, &digits);
    if (!is_finite(digits.class)) {
        return true;
    }
    for (uint32_t place = 0; place < digits.whole_digits + digits.fraction_digits; place++) {
        if (digit_at(&digits, place) > 9) {
            return false;
        }
    }
    return digits.whole_digits == 1 || (digits.whole_digits > 1 && digits.whole[0] != '0');
}

Datum decimal_parse(const char *text, uint32_t length)
{
    const Datum trimmed = datum_text(text, decimal_trimmed_length(text, length));
    const Datum integer = text_spells(text, trimmed.length, "-0")
                              ? datum_integer(0)
                              : decimal_parse_integer(text, trimmed.length, INT64_MAX);

    return integer.state == DATUM_PRESENT || trimmed.length == 0 || !is_canonical(&trimmed) ? integer : trimmed;
}

static int compare_magnitudes(const Digits *a, const Digits *b)
{
    int order = SIGN_OF_DIFFERENCE(a->whole_digits, b->whole_digits);

    order = order != 0 ? order : memcmp(a->whole, b->whole, a->whole_digits);
    order = order != 0 ? order : memcmp(a->fraction, b->fraction, MIN(a->fraction_digits, b->fraction_digits));
    return order != 0 ? order : SIGN_OF_DIFFERENCE(a->fraction_digits, b->fraction_digits);
}

int decimal_compare(const void *left, const void *right)
{
    Digits a;
    Digits b;

    if (decimal_is_integer(left) && decimal_is_integer(right)) {
        return SIGN_OF_DIFFERENCE(((const Datum *)left)->integer, ((const Datum *)right)->integer);
    }
    take_apart(left, &a);
    take_apart(right, &b);
    if (a.class != b.class || !is_finite(a.class)) {
        return SIGN_OF_DIFFERENCE(a.class, b.class);
    }
    return a.class == CLASS_NEGATIVE ? compare_magnitudes(&b, &a) : compare_magnitudes(&a, &b);
}

int64_t decimal_millionths(const Datum *numeric)
{
    Digits digits;

    take_apart(numeric, &digits);
    const bool fits = is_finite(digits.class) && digits.whole_digits <= MILLIONTHS_MAX_WHOLE_DIGITS;
    const int64_t magnitude = fits ? (int64_t)scaled(&digits, MILLION_DIGITS) : INT64_MAX;
    return digits.class <= CLASS_NEGATIVE ? -magnitude : magnitude;
}

Datum decimal_round(const Datum *numeric)
{
    Digits digits;

    take_apart(numeric, &digits);
    if (!is_finite(digits.class) || digits.whole_digits > BIGINT_MAX_DIGITS) {
        return datum_without_value(DATUM_FAILED);
    }
    const bool is_negative = digits.class == CLASS_NEGATIVE;
    const uint64_t magnitude = scaled(&digits, 0) + (digit_at(&digits, digits.whole_digits) >= 5);
    return magnitude > (uint64_t)INT64_MAX + is_negative
               ? datum_without_value(DATUM_FAILED)
               : datum_integer((int64_t)(is_negative ? -magnitude : magnitude));
}

bool decimal_can_divide(const Datum *divisor)
{
    Digits digits;

    take_apart(divisor, &digits);
    return decimal_is_integer(divisor) ||
           (is_finite(digits.class) && digits.whole_digits + digits.fraction_digits <= DECIMAL_DIVISOR_DIGITS);
}

/* Moves the point to behind the divisor's last digit, and takes the remainder of integers. Any further digits of the
 * dividend are then appended unchanged. */
Datum decimal_remainder(const Datum *dividend, const Datum *divisor, GString *room)
{
    Digits a;
    Digits b;
    Digits rest;

    take_apart(dividend, &a);
    take_apart(divisor, &b);
    const uint32_t scale = b.fraction_digits;
    const uint64_t modulus = scaled(&b, scale);
    if (modulus == 0 && a.class != CLASS_NAN) {
        return datum_without_value(DATUM_FAILED);
    }
    if (modulus == 0 || !is_finite(a.class)) {
        return datum_text("NaN", strlen("NaN"));
    }
    uint64_t remainder = 0;
    for (uint32_t place = 0; place < a.whole_digits + scale; place++) {
        remainder = (uint64_t)(((unsigned __int128)remainder * 10 + digit_at(&a, place)) % modulus);
    }
    spell_magnitude(remainder, &rest);
    g_string_assign(room, a.class == CLASS_NEGATIVE ? "-" : "");
    for (uint32_t digits = rest.whole_digits; digits <= scale; digits++) {
        g_string_append_c(room, '0');
    }
    g_string_append_len(room, rest.whole, rest.whole_digits);
    g_string_insert_c(room, (gssize)(room->len - scale), '.');
    if (a.fraction_digits > scale) {
        g_string_append_len(room, a.fraction + scale, a.fraction_digits - scale);
    }
    return decimal_parse(room->str, (uint32_t)room->len);
}

Datum decimal_negate(const Datum *numeric, GString *room)
{
    Digits digits;

    take_apart(numeric, &digits);
    g_string_assign(room, digits.class == CLASS_NOT_NEGATIVE || digits.class == CLASS_INFINITY ? "-" : "");
    g_string_append_len(room, digits.whole, digits.fraction + digits.fraction_digits - digits.whole);
    return decimal_parse(room->str, (uint32_t)room->len);
}
