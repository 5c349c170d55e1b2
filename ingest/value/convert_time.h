/* value_convert() for columns that hold dates, times and intervals. */
#pragma once

#include "ingest/value/conversion.h"

/* For date, timestamp and timestamptz. */
MUST_CHECK bool convert_to_time(const ValueConversion *conversion, Value *value, GString *scratch, GError **error);
MUST_CHECK bool convert_to_interval(const ValueConversion *conversion, Value *value, GString *scratch, GError **error);
