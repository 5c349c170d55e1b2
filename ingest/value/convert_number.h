/* value_convert() for columns that hold numbers. */
#pragma once

#include "ingest/value/conversion.h"

MUST_CHECK bool convert_to_integer(const ValueConversion *conversion, Value *value, GString *scratch, GError **error);
MUST_CHECK bool convert_to_numeric(const ValueConversion *conversion, Value value, GError **error);
MUST_CHECK bool convert_to_float(const ValueConversion *conversion, Value value, GError **error);
