/* PostgreSQL's floats, held as integers that sort in the same order. 0 equals -0, and NaN is greater than infinity. A
 * real is held as the equal double precision. */
#pragma once

#include "routing/value/datum.h"

typedef enum {
    FLOAT_SINGLE,
    FLOAT_DOUBLE,
} FloatWidth;

Datum float_datum(double number);
double float_number(Datum datum);

/* Parses the text of a float or of a numeric. DATUM_FAILED if it is too large or too small for `width`. */
Datum float_parse(const char *text, uint32_t length, FloatWidth width);
