/* Dates as days, and timestamps as microseconds, since 2000 in UTC. The infinities are the least and the greatest
 * integer. */
#pragma once

#include "routing/value/datum.h"

/* These return DATUM_FAILED unless `text` is in ISO style. `zone` is the text that must come after the time of day. */
Datum datetime_parse_date(const char *text, uint32_t length);
Datum datetime_parse_timestamp(const char *text, uint32_t length, const char *zone);

/* Above every finite timestamp, and below infinity. */
#define DATETIME_TOO_LATE (INT64_MAX - 1)

/* The timestamp at which a date starts. A date that is beyond the range of timestamps gives DATETIME_TOO_LATE. */
int64_t datetime_midnight(int64_t date);
int64_t datetime_date_of(int64_t timestamp);
