/* Reads the digits of a decimal number without converting them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The digits point into the text. There are no zeros before `whole` or after `fraction`, so 0 has no digits. */
typedef struct {
    bool is_negative;
    const char *whole;
    int whole_count;
    const char *fraction;
    int fraction_count;
} DecimalDigits;

enum {
    DECIMAL_MAX_EXPONENT = 1000000
};

typedef struct {
    DecimalDigits digits;
    bool has_exponent;
    int exponent; /* beyond DECIMAL_MAX_EXPONENT, only its sign is right */
} DecimalText;

bool decimal_text_read(const char *text, size_t length, DecimalText *number);
/* Takes a sign, digits and a point, but no exponent. */
bool decimal_digits_read(const char *text, size_t length, DecimalDigits *digits);
/* The digits that it needs before the point: 3 for 120, and -1 for 0.01. */
int decimal_digits_magnitude(const DecimalDigits *digits);
/* And after it: -1 for 120, and 2 for 0.01. */
int decimal_digits_scale(const DecimalDigits *digits);

/* Sets `result` to a number as PostgreSQL prints it, with no more zeros at its end than `scale` asks for. `text` may
 * have an exponent. Returns false if it is no number. */
bool decimal_text_print(const char *text, size_t length, int scale, GString *result);
/* Whether it is a number, with any sign, exponent and white space around it. */
bool decimal_text_is_number(const char *text, size_t length);
