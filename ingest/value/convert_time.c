#include "ingest/value/convert_time.h"

#include "base/bytes.h"
#include "ingest/format/oracle_text.h"
#include "plan/type_oids.h"

enum {
    POSTGRES_FRACTION_DIGITS = 6,
    DAY_SECONDS = 86400,

    /* An interval's modifier has its fields in the high half, and its precision in the low half. */
    INTERVAL_MONTH = 1 << 1,
    INTERVAL_DAY = 1 << 3,
    INTERVAL_HOUR = 1 << 10,
    INTERVAL_MINUTE = 1 << 11,
    INTERVAL_SECOND = 1 << 12,
};

/* What a column needs to hold a time. */
typedef struct {
    int fraction_digits; /* without trailing zeros */
    bool is_midnight;
    bool has_zone;
} TimeDetail;

static int significant_fraction_digits(uint32_t nanoseconds)
{
    int digits = nanoseconds == 0 ? 0 : ORACLE_FRACTION_DIGITS;

    for (; digits > 0 && nanoseconds % 10 == 0; nanoseconds /= 10) {
        digits--;
    }
    return digits;
}

static int stored_fraction_digits(const Pb__Column *column)
{
    const int declared = column->base_typmod & 0xFFFF;

    return column->base_type_oid == OID_DATE ? 0 : MIN(declared, POSTGRES_FRACTION_DIGITS);
}

static bool check_detail(const ValueConversion *conversion, Value value, TimeDetail detail, GError **error)
{
    const uint32_t type = conversion->to->base_type_oid;

    if (detail.has_zone && type != OID_TIMESTAMPTZ) {
        return conversion_would_change(conversion, value, "drop the time zone of", "timestamptz", error);
    }
    if (detail.fraction_digits > POSTGRES_FRACTION_DIGITS && !conversion->may_round) {
        return conversion_would_change(conversion, value, "round", "text", error);
    }
    if (type == OID_DATE && (!detail.is_midnight || detail.fraction_digits > 0)) {
        return conversion_would_change(conversion, value, "drop the time of day of", "timestamp", error);
    }
    return conversion->may_round || detail.fraction_digits <= stored_fraction_digits(conversion->to) ||
           conversion_would_change(conversion, value, "round",
                                   type == OID_TIMESTAMP ? "timestamp(6)" : "timestamptz(6)", error);
}

/* The parser has written this text, so it is not read in full again. */
static bool convert_typed_time(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    static const char midnight[] = " 00:00:00";
    const char *space = memchr(value->text, ' ', value->length);
    Cursor in = cursor_over(space, space != NULL ? (size_t)(value->text + value->length - space) : 0);
    const Cursor clock = cursor_take(&in, strlen(midnight));
    TimeDetail detail = {.is_midnight = clock.failed || memcmp(clock.at, midnight, strlen(midnight)) == 0,
                         .has_zone = conversion->from->type == FEED_TIMESTAMP_WITH_ZONE};

    if (cursor_u8(&in) == '.') {
        uint8_t digit = 0;

        for (int place = 1; g_ascii_isdigit(digit = cursor_u8(&in)); place++) {
            detail.fraction_digits = digit != '0' ? place : detail.fraction_digits;
        }
    }
    if (!check_detail(conversion, *value, detail, error)) {
        return false;
    }
    if (!detail.has_zone && conversion->to->base_type_oid == OID_TIMESTAMPTZ) {
        g_string_append(g_string_append_len(g_string_truncate(scratch, 0), value->text, value->length), " +00");
        *value = conversion_result(scratch);
    }
    return true;
}

/* Also with OpenLogReplicator's zone after it. */
static bool is_count(Value value)
{
    Cursor in = cursor_over(value.text, value.length);
    uint8_t next = cursor_u8(&in);
    size_t digits = 0;

    for (next = next == '-' ? cursor_u8(&in) : next; g_ascii_isdigit(next); next = cursor_u8(&in)) {
        digits++;
    }
    return digits > 0 && (in.failed || next == ',');
}

static bool refuse_count(const ValueConversion *conversion, Value value, GError **error)
{
    const bool is_interval = conversion->to->base_type_oid == OID_INTERVAL;

    conversion_fail(error, ERROR_PROBLEM, value, "the feed gives %s as a number, and does not say its unit",
                    is_interval ? "an interval" : "a time");
    if (conversion->format == PB__FEED_FORMAT__DEBEZIUM) {
        error_hint(error, is_interval ? "set interval.handling.mode=string in Debezium"
                                      : "set value.converter.schemas.enable=true or time.precision.mode=isostring in "
                                        "Debezium");
    } else {
        error_hint(error, "set %s in OpenLogReplicator's format",
                   is_interval ? "\"interval-dts\": 9 and \"interval-ytm\": 4"
                               : "\"timestamp\": 12 and \"timestamp-tz\": 8");
    }
    return conversion_hint_old_records(error);
}

static bool refuse_spelling(const ValueConversion *conversion, Value value, const char *expected, GError **error)
{
    const bool is_untyped = conversion->from->type == FEED_UNTYPED;

    if (is_untyped && conversion->format != PB__FEED_FORMAT__GOLDENGATE && is_count(value)) {
        return refuse_count(conversion, value, error);
    }
    conversion_misfit(conversion, value, expected, error);
    if (!is_untyped || conversion->to->base_type_oid == OID_INTERVAL) {
        return false;
    }
    if (conversion->format == PB__FEED_FORMAT__GOLDENGATE) {
        error_hint(error, "if GoldenGate's properties set gg.format.timestamp, remove it");
    } else if (conversion->format == PB__FEED_FORMAT__OPENLOGREPLICATOR && value.length > 0 && *value.text == '-') {
        error_hint(error, "OpenLogReplicator writes a date BC wrongly, unless its time of day is midnight");
    }
    return false;
}

static bool refuse_rounded_time(Value value, const OracleTime *time, GError **error)
{
    conversion_fail(error, ERROR_PROBLEM, value,
                    "OpenLogReplicator rounds times to %d digits after the second, and the column has more",
                    time->fraction_digits);
    error_hint(error, "set %s in OpenLogReplicator's format",
               time->zone == ZONE_OFFSET ? "\"timestamp-tz\": 8" : "\"timestamp\": 12");
    return error_hint(error, "if Oracle's column has no more digits, you can instead make the copy's timestamp%s(%d)",
                      time->zone == ZONE_OFFSET ? "tz" : "", time->fraction_digits);
}

/* Oracle may write the name in upper case. */
static GTimeZone *open_region(char *name)
{
    GTimeZone *zone = g_time_zone_new_identifier(name);

    for (char *at = name + 1; zone == NULL && *at != '\0'; at++) {
        *at = g_ascii_isalpha(at[-1]) ? g_ascii_tolower(*at) : *at;
    }
    return zone != NULL ? zone : g_time_zone_new_identifier(name);
}

/* PostgreSQL would guess in the hour that comes twice, and takes a region such as CET for a fixed offset. */
static bool find_region_offset(Value value, OracleTime *time, GError **error)
{
    g_autofree char *region = g_strndup(time->region.text, time->region.length);
    g_auto(GStrv) words = g_strsplit(region, " ", 2);
    g_autoptr(GTimeZone) zone = open_region(words[0]);
    const int64_t local = oracle_time_seconds(time);
    int found = 0;

    if (zone == NULL) {
        conversion_fail(error, ERROR_CONFLICT, value, "this host does not know the value's time zone");
        return error_hint(error, "install or update the package tzdata");
    }
    const int last = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, local + DAY_SECONDS);
    for (int i = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, local - DAY_SECONDS); i <= last; i++) {
        const int offset = g_time_zone_get_offset(zone, i);

        if (g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, local - offset) == i &&
            (words[1] == NULL || g_ascii_strcasecmp(words[1], g_time_zone_get_abbreviation(zone, i)) == 0)) {
            time->offset_seconds = offset;
            found++;
        }
    }
    if (found != 1) {
        conversion_fail(error, ERROR_CONFLICT, value, "the time %s in its time zone",
                        found == 0 ? "does not exist" : "comes twice");
        return error_hint(error, "have the feed write offsets, or convert the value with a `map` in feed.tables");
    }
    return true;
}

bool convert_to_time(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    const FeedType from = conversion->from->type;
    OracleTime time;

    if (from == FEED_TIMESTAMP || from == FEED_TIMESTAMP_WITH_ZONE) {
        return convert_typed_time(conversion, value, scratch, error);
    }
    /* A string column has what an application wrote. GoldenGate's spelling is the one without surprises. */
    if (!oracle_time_read(from == FEED_UNTYPED ? conversion->format : PB__FEED_FORMAT__GOLDENGATE, *value, &time)) {
        return refuse_spelling(conversion, *value, "a valid time such as 2026-01-31 08:15:00", error);
    }
    const TimeDetail detail = {.fraction_digits = significant_fraction_digits(time.nanosecond),
                               .is_midnight = time.second == 0,
                               .has_zone = time.zone == ZONE_OFFSET || time.zone == ZONE_REGION};
    if (!check_detail(conversion, *value, detail, error) ||
        (time.zone == ZONE_REGION && !find_region_offset(*value, &time, error))) {
        return false;
    }
    if (conversion_is_untyped(conversion, PB__FEED_FORMAT__OPENLOGREPLICATOR) && !conversion->may_round &&
        time.fraction_digits < stored_fraction_digits(conversion->to)) {
        return refuse_rounded_time(*value, &time, error);
    }
    time.zone = conversion->to->base_type_oid == OID_TIMESTAMPTZ ? ZONE_OFFSET : ZONE_NONE;
    oracle_time_append(&time, g_string_truncate(scratch, 0));
    *value = conversion_result(scratch);
    return true;
}

/* PostgreSQL drops what is smaller than the column's smallest field. */
static bool fields_hold(int32_t typmod, const OracleInterval *interval)
{
    const uint32_t fields = (uint32_t)typmod >> 16;

    if ((fields & INTERVAL_SECOND) != 0) {
        return true;
    }
    if (interval->nanoseconds != 0) {
        return false;
    }
    if ((fields & (INTERVAL_MINUTE | INTERVAL_HOUR)) != 0) {
        return interval->seconds % ((fields & INTERVAL_MINUTE) != 0 ? 60 : 3600) == 0;
    }
    return interval->seconds == 0 &&
           ((fields & INTERVAL_DAY) != 0 ||
            (interval->days == 0 && ((fields & INTERVAL_MONTH) != 0 || interval->months % 12 == 0)));
}

bool convert_to_interval(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    OracleInterval interval;

    if (!oracle_interval_read(*value, &interval)) {
        return refuse_spelling(conversion, *value, "an interval such as 1-6 or 2 08:15:00", error);
    }
    const int digits = significant_fraction_digits((uint32_t)ABS(interval.nanoseconds));
    if ((digits > stored_fraction_digits(conversion->to) && !conversion->may_round) ||
        !fields_hold(conversion->to->base_typmod, &interval)) {
        return conversion_would_change(conversion, *value, "round",
                                       digits > POSTGRES_FRACTION_DIGITS ? "text" : "a plain interval", error);
    }
    if (conversion->from->type != FEED_INTERVAL) {
        oracle_interval_append(&interval, g_string_truncate(scratch, 0));
        *value = conversion_result(scratch);
    }
    return true;
}
