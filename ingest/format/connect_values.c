#include "ingest/format/connect_values.h"

#include "base/bytes.h"
#include "ingest/format/feed_limits.h"
#include "ingest/format/oracle_text.h"

enum {
    LIMB_DIGITS = 9,
    LIMB_BASE = 1000000000,
    DECIMAL_MAX_BYTES = FEED_MAX_DECIMAL_DIGITS * 10 / 24 + 1, /* a byte holds a little over 2.4 digits */
    DECIMAL_MAX_LIMBS = DECIMAL_MAX_BYTES * 3 / LIMB_DIGITS + 1
};

static const char NOT_A_DECIMAL[] = "its value is not a decimal in base64, of at most 1,000 digits";
static const char NOT_BASE64[] = "its value is not base64";
static const char UNKNOWN_ENCODING[] =
    "the feed does not show whether its value is hexadecimal or base64" CONNECTOR_HINT("binary.handling.mode=bytes");
static const char NOT_A_TIME[] = "its value is not a time as its schema describes it";
static const char NOT_AN_INTERVAL[] = "its value is not an interval as its schema describes it";
static const char NOT_A_STRUCT[] = "its value is not the object that its schema describes";
static const char UNKNOWN_STRUCT[] = "its value is an object or an array, but not a decimal, a time or an interval";

/* `bytes` is a big-endian two's complement integer. Writes its size so that it ends at `end`, with some zeros before
 * it, and returns where it starts. */
static char *write_magnitude(Cursor bytes, bool is_negative, char *end)
{
    uint32_t limbs[DECIMAL_MAX_LIMBS];
    size_t count = 0;

    while (cursor_left(&bytes) > 0) {
        const uint8_t byte = cursor_u8(&bytes);
        uint64_t carry = is_negative ? (uint8_t)~byte + (cursor_left(&bytes) == 0 ? 1U : 0U) : byte;
        for (size_t i = 0; i < count; i++) {
            carry += (uint64_t)limbs[i] << 8;
            limbs[i] = (uint32_t)(carry % LIMB_BASE);
            carry /= LIMB_BASE;
        }
        if (carry > 0) {
            limbs[count++] = (uint32_t)carry;
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (uint32_t limb = limbs[i], digit = 0; digit < LIMB_DIGITS; digit++, limb /= 10) {
            *--end = (char)('0' + limb % 10);
        }
    }
    return end;
}

static void append_zeros(GString *text, ptrdiff_t count)
{
    for (; count > 0; count--) {
        g_string_append_c(text, '0');
    }
}

static const char *append_decimal(const JsonNode *base64, int64_t scale, GString *text)
{
    const size_t start = text->len;
    char buffer[DECIMAL_MAX_LIMBS * LIMB_DIGITS];
    char *end = buffer + sizeof buffer;

    if (base64->kind != JSON_NODE_STRING || scale > FEED_MAX_DECIMAL_DIGITS || scale < -FEED_MAX_DECIMAL_DIGITS ||
        !oracle_base64_decode(json_node_text(base64), text) || text->len == start ||
        text->len - start > DECIMAL_MAX_BYTES) {
        return NOT_A_DECIMAL;
    }
    const bool is_negative = (uint8_t)text->str[start] >= 0x80;
    const char *digits = write_magnitude(cursor_over(text->str + start, text->len - start), is_negative, end);
    while (digits < end && *digits == '0') {
        digits++;
    }
    const ptrdiff_t fraction = CLAMP(scale, 0, end - digits);
    const ptrdiff_t whole = end - digits - fraction;
    g_string_truncate(text, start);
    if (is_negative) {
        g_string_append_c(text, '-');
    }
    g_string_append_len(text, digits, whole);
    append_zeros(text, whole == 0 ? 1 : -scale);
    if (scale > 0) {
        g_string_append_c(text, '.');
        append_zeros(text, scale - fraction);
        g_string_append_len(text, digits + whole, fraction);
    }
    return NULL;
}

/* It is a number with decimal.format=NUMERIC. */
const char *connect_read_decimal(const TableColumn *column, const JsonNode *node, GString *text)
{
    return node->kind == JSON_NODE_NUMBER ? NULL : append_decimal(node, column->digits, text);
}

const char *connect_read_bytes(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node, GString *text)
{
    return node->kind == JSON_NODE_STRING && oracle_base64_append_bytea(json_node_text(node), text) ? NULL : NOT_BASE64;
}

const char *connect_read_encoded_bytes(const TableColumn *column, const JsonNode *node, GString *text)
{
    if (node->kind != JSON_NODE_STRING || !oracle_hex_append_bytea(json_node_text(node), text)) {
        return connect_read_bytes(column, node, text);
    }
    /* All of hexadecimal's digits are base64's too, which comes in groups of four. */
    return node->length % 4 != 0 || node->length == 0 ? NULL : UNKNOWN_ENCODING;
}

const char *connect_read_time_count(const TableColumn *column, const JsonNode *node, GString *text)
{
    int64_t count = 0;

    if (!json_node_integer(node, &count)) {
        return NOT_A_TIME;
    }
    const OracleTime time = oracle_time_from_count(count, column->digits);
    oracle_time_append(&time, text);
    return NULL;
}

const char *connect_read_iso_time(const TableColumn *column, const JsonNode *node, GString *text)
{
    const bool is_zoned = column->feed.type == FEED_TIMESTAMP_WITH_ZONE;
    OracleTime time;

    if (!oracle_time_read(PB__FEED_FORMAT__DEBEZIUM, json_node_text(node), &time) ||
        (is_zoned ? time.zone == ZONE_NONE : time.offset_seconds != 0 || time.zone == ZONE_REGION)) {
        return NOT_A_TIME;
    }
    if (time.zone != ZONE_REGION) {
        time.zone = is_zoned ? ZONE_OFFSET : ZONE_NONE;
    }
    oracle_time_append(&time, text);
    return NULL;
}

const char *connect_read_iso_interval(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node, GString *text)
{
    OracleInterval interval;

    if (!oracle_interval_read(json_node_text(node), &interval)) {
        return NOT_AN_INTERVAL;
    }
    oracle_interval_append(&interval, text);
    return NULL;
}

/* Like a Cursor, it remembers a failure. A field that is missing or null is 0. */
static int64_t read_field(const JsonNode *node, int64_t least, int64_t most, bool *is_valid)
{
    int64_t number = 0;

    if ((json_node_is_set(node) && !json_node_integer(node, &number)) || number < least || number > most) {
        *is_valid = false;
        return 0;
    }
    return number;
}

static const char *append_structured_time(const JsonNode *object, GString *text)
{
    const JsonNode *year, *month, *day, *hour, *minute, *second, *nanos, *offset;
    const int64_t most_offset_seconds = 18L * 3600;
    OracleTime time = {0};

    bool is_valid =
        JSON_PICK(object, NULL, JSON_MEMBER("year", &year), JSON_MEMBER("month", &month), JSON_MEMBER("day", &day),
                  JSON_MEMBER("hour", &hour), JSON_MEMBER("minute", &minute), JSON_MEMBER("second", &second),
                  JSON_MEMBER("nanos", &nanos), JSON_MEMBER("offsetSeconds", &offset));
    time.date.year = read_field(year, -9999, 9999, &is_valid);
    time.date.month = (int)read_field(month, 1, 12, &is_valid);
    time.date.day = (int)read_field(day, 1, 31, &is_valid);
    time.second = (int)read_field(hour, 0, 23, &is_valid) * 3600;
    time.second += (int)read_field(minute, 0, 59, &is_valid) * 60;
    time.second += (int)read_field(second, 0, 59, &is_valid);
    time.nanosecond = (uint32_t)read_field(nanos, 0, LIMB_BASE - 1, &is_valid);
    time.zone = json_node_is_set(offset) ? ZONE_OFFSET : ZONE_NONE;
    time.offset_seconds = (int)read_field(offset, -most_offset_seconds, most_offset_seconds, &is_valid);
    if (!is_valid) {
        return NOT_A_TIME;
    }
    oracle_time_append(&time, text);
    return NULL;
}

static const char *append_structured_interval(const JsonNode *object, GString *text)
{
    const JsonNode *years, *months, *days, *hours, *minutes, *seconds, *nanos;
    const int64_t most = 1000000000000000;
    OracleInterval interval = {0};

    bool is_valid =
        JSON_PICK(object, NULL, JSON_MEMBER("years", &years), JSON_MEMBER("months", &months),
                  JSON_MEMBER("days", &days), JSON_MEMBER("hours", &hours), JSON_MEMBER("minutes", &minutes),
                  JSON_MEMBER("seconds", &seconds), JSON_MEMBER("nanos", &nanos));
    interval.months = read_field(years, -most, most, &is_valid) * 12;
    interval.months += read_field(months, -most, most, &is_valid);
    interval.days = read_field(days, -most, most, &is_valid);
    interval.seconds = read_field(hours, -most, most, &is_valid) * 3600;
    interval.seconds += read_field(minutes, -most, most, &is_valid) * 60;
    interval.seconds += read_field(seconds, -most, most, &is_valid);
    interval.nanoseconds = (int32_t)read_field(nanos, interval.seconds > 0 ? 0 : 1 - LIMB_BASE,
                                               interval.seconds < 0 ? 0 : LIMB_BASE - 1, &is_valid);
    if (!is_valid) {
        return NOT_AN_INTERVAL;
    }
    oracle_interval_append(&interval, text);
    return NULL;
}

const char *connect_read_struct(const TableColumn *column, const JsonNode *node, GString *text)
{
    const JsonNode *scale, *value, *year, *years;
    int64_t digits = 0;

    if (json_node_is_scalar(node)) {
        return column->feed.type == FEED_UNTYPED ? NULL : NOT_A_STRUCT;
    }
    if (!JSON_PICK(node, NULL, JSON_MEMBER("scale", &scale), JSON_MEMBER("value", &value), JSON_MEMBER("year", &year),
                   JSON_MEMBER("years", &years))) {
        return UNKNOWN_STRUCT;
    }
    if (json_node_integer(scale, &digits)) {
        return append_decimal(value, digits, text);
    }
    if (json_node_is_set(year)) {
        return append_structured_time(node, text);
    }
    return json_node_is_set(years) ? append_structured_interval(node, text) : UNKNOWN_STRUCT;
}
