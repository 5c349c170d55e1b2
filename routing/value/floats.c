#include "routing/value/floats.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* A double has at most 309 digits before the point and 1,074 after it. */
    DECISIVE_BYTES = 1400
};

typedef union {
    double number;
    int64_t bits;
} FloatBits;

Datum float_datum(double number)
{
    const int64_t magnitude = (FloatBits){.number = fabs(number)}.bits;

    if (isnan(number)) {
        return datum_integer(INT64_MAX);
    }
    return datum_integer(number < 0 ? -magnitude : magnitude);
}

double float_number(Datum datum)
{
    const double magnitude = (FloatBits){.bits = llabs(datum.integer)}.number;

    return datum.integer < 0 ? -magnitude : magnitude;
}

Datum float_parse(const char *text, uint32_t length, FloatWidth width)
{
    char terminated[DECISIVE_BYTES + 1];
    const uint32_t kept = MIN(length, DECISIVE_BYTES);
    char *end = NULL;

    memcpy(terminated, text, kept);
    terminated[kept] = '\0';
    if (kept < length) {
        /* For rounding, it only matters that the remaining digits are not all zeros. */
        terminated[kept - 1] = '1';
    }
    errno = 0;
    const double number = width == FLOAT_SINGLE ? strtof(terminated, &end) : strtod(terminated, &end);
    const bool is_lost = errno == ERANGE && (number == 0 || isinf(number));
    return kept == 0 || *end != '\0' || is_lost ? datum_without_value(DATUM_FAILED) : float_datum(number);
}
