/* Exact arithmetic on integers and on numerics of any length.
 *
 * Equal numerics have equal datums. A numeric that fits a bigint is held as that integer, so an integer's datum is also
 * a valid numeric. Any other numeric is held as its text, without zeros at the end of the fraction. */
#pragma once

#include "routing/value/datum.h"

enum {
    DECIMAL_DIVISOR_DIGITS = 18
};

/* These give DATUM_FAILED unless `text` is as PostgreSQL prints it. */
Datum decimal_parse_integer(const char *text, uint32_t length, int64_t largest);
Datum decimal_parse(const char *text, uint32_t length);
/* The length of a numeric's text without trailing zeros in its fraction, and without a trailing point. */
uint32_t decimal_trimmed_length(const char *text, uint32_t length);

static inline bool decimal_is_integer(const Datum *numeric)
{
    return numeric->length == 0;
}

/* Compares two datums. NaN equals itself, and is greater than everything else. */
int decimal_compare(const void *left, const void *right);
/* The value times a million, truncated toward zero and clamped to the range of the result. */
int64_t decimal_millionths(const Datum *numeric);
/* Rounds a half away from zero. DATUM_FAILED if the result does not fit a bigint. */
Datum decimal_round(const Datum *numeric);

/* Whether it is an integer, or has at most DECIMAL_DIVISOR_DIGITS digits. */
bool decimal_can_divide(const Datum *divisor);
/* The results may point into `room`, which is overwritten. The divisor must have passed decimal_can_divide(). */
Datum decimal_remainder(const Datum *dividend, const Datum *divisor, GString *room);
Datum decimal_negate(const Datum *numeric, GString *room);
