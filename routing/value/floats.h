/* PostgreSQL's floats, held as integers in the same order: the two zeros are one, and NaN is above infinity.
 * A real is held as the double precision that equals it. */
#pragma once

#include "routing/value/datum.h"

typedef enum {
    FLOAT_SINGLE,
    FLOAT_DOUBLE,
} FloatWidth;

Datum float_datum(double number);
double float_number(Datum datum);

/* Rounds the text of a float, or of a numeric's datum. DATUM_FAILED if it is too large or too small for `width`. */
Datum float_parse(const char *text, uint32_t length, FloatWidth width);
