/* Dates as days, and timestamps as microseconds, since 2000 in UTC. The infinities are the least and the greatest
 * integer. */
#pragma once

#include "routing/value/datum.h"

typedef struct {
    int64_t year; /* 0 is 1 BC */
    int month;
    int day;
} CalendarDate;

/* Each is the other's inverse. */
int64_t datetime_days(int64_t year, int64_t month, int64_t day);
CalendarDate datetime_calendar(int64_t date);

/* These return DATUM_FAILED unless `text` is in ISO style. `zone` is the text that must come after the time of day. */
Datum datetime_parse_date(const char *text, uint32_t length);
Datum datetime_parse_timestamp(const char *text, uint32_t length, const char *zone);

/* Above every finite timestamp, and below infinity. */
#define DATETIME_TOO_LATE (INT64_MAX - 1)

/* The timestamp at which a date starts. A date that is beyond the range of timestamps gives DATETIME_TOO_LATE. */
int64_t datetime_midnight(int64_t date);
int64_t datetime_date_of(int64_t timestamp);
