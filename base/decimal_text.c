#include "base/decimal_text.h"

#include <string.h>

enum {
    MAX_PRINTED_EXPONENT = 400
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9') {
        at++;
    }
    return at;
}

/* Returns where the number ends, or NULL if it has no digit. */
static const char *read_digits(const char *at, const char *end, DecimalDigits *digits)
{
    const bool is_negative = at < end && *at == '-';
    const char *whole = at + (is_negative || (at < end && *at == '+'));
    const char *point = skip_digits(whole, end);
    const char *fraction = point + (point < end && *point == '.');
    const char *after = skip_digits(fraction, end);
    const char *last = after;

    if (point == whole && after == fraction) {
        return NULL;
    }
    while (whole < point && *whole == '0') {
        whole++;
    }
    while (last > fraction && last[-1] == '0') {
        last--;
    }
    *digits = (DecimalDigits){is_negative, whole, (int)(point - whole), fraction, (int)(last - fraction)};
    return after;
}

/* The rest of the text must be empty, or an exponent. */
static bool read_exponent(const char *at, const char *end, int *exponent)
{
    *exponent = 0;
    if (at == end) {
        return true;
    }
    if (*at != 'e' && *at != 'E') {
        return false;
    }
    at++;
    const int sign = at < end && *at == '-' ? -1 : 1;
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || skip_digits(at, end) != end) {
        return false;
    }
    for (; at < end && ABS(*exponent) <= DECIMAL_MAX_EXPONENT; at++) {
        *exponent = *exponent * 10 + sign * (*at - '0');
    }
    return true;
}

bool decimal_digits_read(const char *text, size_t length, DecimalDigits *digits)
{
    const char *after = read_digits(text, text + length, digits);

    return after != NULL && after == text + length;
}

bool decimal_text_read(const char *text, size_t length, DecimalText *number)
{
    const char *after = read_digits(text, text + length, &number->digits);

    number->has_exponent = after != text + length;
    return after != NULL && read_exponent(after, text + length, &number->exponent);
}

int decimal_digits_magnitude(const DecimalDigits *digits)
{
    int zeros = 0;

    while (digits->whole_count == 0 && zeros < digits->fraction_count && digits->fraction[zeros] == '0') {
        zeros++;
    }
    return digits->whole_count - zeros;
}

int decimal_digits_scale(const DecimalDigits *digits)
{
    int zeros = 0;

    while (digits->fraction_count == 0 && zeros < digits->whole_count &&
           digits->whole[digits->whole_count - 1 - zeros] == '0') {
        zeros++;
    }
    return digits->fraction_count - zeros;
}

/* Place 0 is that of the ones, and -1 that of the tenths. */
static char digit_at(const DecimalDigits *digits, int place)
{
    if (place >= digits->whole_count || -place > digits->fraction_count) {
        return '0';
    }
    return *(place >= 0 ? &digits->whole[digits->whole_count - 1 - place] : &digits->fraction[-place - 1]);
}

bool decimal_text_print(const char *text, size_t length, int scale, GString *result)
{
    DecimalText number;

    if (!decimal_text_read(text, length, &number) || ABS(number.exponent) > MAX_PRINTED_EXPONENT) {
        return false;
    }
    const DecimalDigits digits = number.digits;
    const int exponent = number.exponent;
    const bool is_zero = digits.whole_count + digits.fraction_count == 0;
    const int magnitude = is_zero ? 0 : decimal_digits_magnitude(&digits) + exponent;
    const int needed_scale = is_zero ? 0 : decimal_digits_scale(&digits) - exponent;
    const int last_place = -MAX(MAX(needed_scale, scale), 0);

    g_string_assign(result, digits.is_negative && !is_zero ? "-" : "");
    for (int place = MAX(magnitude, 1) - 1; place >= last_place; place--) {
        if (place == -1) {
            g_string_append_c(result, '.');
        }
        g_string_append_c(result, digit_at(&digits, place - exponent));
    }
    return true;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

bool decimal_text_is_number(const char *text, size_t length)
{
    const char *end = text + length;

    while (text < end && is_space(*text)) {
        text++;
    }
    while (text < end && is_space(end[-1])) {
        end--;
    }
    return decimal_text_read(text, (size_t)(end - text), &(DecimalText){0});
}
