/* How feeds spell times, intervals and bytes, and PostgreSQL's text for them. No I/O.
 * A function that returns false has found no such spelling, and has appended nothing. */
#pragma once

#include "proto/feed.pb-c.h"
#include "proto/value.h"
#include "routing/value/datetime.h"

enum {
    ORACLE_FRACTION_DIGITS = 9
};

typedef enum {
    ZONE_NONE,
    ZONE_Z,      /* a trailing Z. OpenLogReplicator and Debezium also put one after a time that has no zone */
    ZONE_OFFSET, /* see `offset_seconds` */
    ZONE_REGION, /* a local time with the name of a region, and no offset */
} ZoneKind;

typedef struct {
    CalendarDate date;
    int second; /* of the day */
    uint32_t nanosecond;
    int fraction_digits; /* as many as the feed wrote, zeros included */
    ZoneKind zone;
    int offset_seconds; /* east of UTC */
    Value region;       /* borrowed from the text. An abbreviation may follow the name, after a space */
} OracleTime;

/* Reads YYYY-MM-DD; then, after a space, T or colon, HH:MM:SS with up to 9 more digits; then a zone.
 * OpenLogReplicator prints a zoned time in UTC, whichever zone it names after it, so the result has the offset 0.
 * It prints the time of day of a date BC wrongly, so only midnight is accepted there. */
bool oracle_time_read(Pb__FeedFormat format, Value text, OracleTime *time);
/* `count` is in units of 10 to the minus `fraction_digits` seconds since 1970. The result has ZONE_NONE. */
OracleTime oracle_time_from_count(int64_t count, int fraction_digits);
/* Since 1970. A time without an offset counts as UTC. */
int64_t oracle_time_seconds(const OracleTime *time);
/* With all its digits but trailing zeros. ZONE_Z is left out: set ZONE_OFFSET first if the column has a zone. */
void oracle_time_append(const OracleTime *time, GString *text);

/* The signs of the three may differ, but `seconds` and `nanoseconds` have the same. */
typedef struct {
    int64_t months;
    int64_t days;
    int64_t seconds;
    int32_t nanoseconds;
} OracleInterval;

/* Reads years and months as "-1-2", "+01-02", "1 2" or "1,2"; days and a time as "-1 02:03:04.5", also with a comma or
 * a dash after the days; and ISO 8601, where each number may have a sign. A bare count has no unit, and is refused. */
bool oracle_interval_read(Value text, OracleInterval *interval);
/* In ISO 8601, which PostgreSQL reads the same under every IntervalStyle. */
void oracle_interval_append(const OracleInterval *interval, GString *text);

/* These append a bytea's text. Base64 is padded, and has the usual or the URL-safe alphabet. */
bool oracle_hex_append_bytea(Value hex, GString *text);
bool oracle_base64_append_bytea(Value base64, GString *text);
/* Appends the bytes themselves. */
bool oracle_base64_decode(Value base64, GString *bytes);
