#include "ingest/format/oracle_text.h"

#include "base/bytes.h"

enum {
    DAY_SECONDS = 86400,
    DAYS_FROM_1970_TO_2000 = 10957,
    COUNT_MAX_DIGITS = 15, /* of an interval's field, so that its seconds cannot overflow */
    TIME_TEXT_BYTES = 64
};

static const uint32_t POWERS_OF_TEN[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

static uint8_t peek(const Cursor *in)
{
    return cursor_left(in) > 0 ? *in->at : 0;
}

static bool accept(Cursor *in, char expected)
{
    const bool found = peek(in) == (uint8_t)expected;

    in->at += found;
    return found;
}

static void expect(Cursor *in, char expected)
{
    if (!accept(in, expected)) {
        cursor_fail(in);
    }
}

static int read_sign(Cursor *in)
{
    return !accept(in, '+') && accept(in, '-') ? -1 : 1;
}

static int64_t read_digits(Cursor *in, int least, int most)
{
    int64_t number = 0;
    int digits = 0;

    for (; digits < most && g_ascii_isdigit(peek(in)); digits++) {
        number = number * 10 + (cursor_u8(in) - '0');
    }
    if (digits < least) {
        cursor_fail(in);
    }
    return number;
}

static int read_below(Cursor *in, int least_digits, int limit)
{
    const int number = (int)read_digits(in, least_digits, 2);

    if (number >= limit) {
        cursor_fail(in);
    }
    return number;
}

/* Returns the number of digits. */
static int read_fraction(Cursor *in, uint32_t *nanoseconds)
{
    *nanoseconds = 0;
    if (!accept(in, '.')) {
        return 0;
    }
    const uint8_t *start = in->at;
    const int64_t fraction = read_digits(in, 1, ORACLE_FRACTION_DIGITS);
    const int digits = in->failed ? 0 : (int)(in->at - start);
    *nanoseconds = (uint32_t)fraction * POWERS_OF_TEN[ORACLE_FRACTION_DIGITS - digits];
    return digits;
}

/* In seconds. Java leaves out seconds that are zero. */
static int read_clock(Cursor *in, int least_digits)
{
    const int hours = read_below(in, least_digits, 24);

    expect(in, ':');
    const int minutes = hours * 60 + read_below(in, least_digits, 60);
    return minutes * 60 + (accept(in, ':') ? read_below(in, least_digits, 60) : 0);
}

static CalendarDate read_date(Cursor *in, Pb__FeedFormat format)
{
    CalendarDate date = {0};

    date.year = read_sign(in);
    date.year *= read_digits(in, 4, 6);
    /* Java counts a year 0, and Oracle does not. */
    if (date.year <= 0 && format != PB__FEED_FORMAT__DEBEZIUM && ++date.year == 1) {
        cursor_fail(in);
    }
    expect(in, '-');
    date.month = read_below(in, 2, 13);
    expect(in, '-');
    date.day = read_below(in, 2, 32);
    if (date.month == 0 || date.day == 0 ||
        (date.day > 28 && datetime_calendar(datetime_days(date.year, date.month, date.day)).day != date.day)) {
        cursor_fail(in);
    }
    return date;
}

static int read_offset(Cursor *in)
{
    const int sign = read_sign(in);
    int seconds = read_below(in, 1, 16) * 3600;

    for (int unit = 60; unit > 0 && (accept(in, ':') || g_ascii_isdigit(peek(in))); unit /= 60) {
        seconds += read_below(in, 2, 60) * unit;
    }
    return sign * seconds;
}

static Value read_region(Cursor *in)
{
    const uint8_t *start = in->at;

    if (!g_ascii_isalpha(peek(in))) {
        cursor_fail(in);
    }
    /* OpenLogReplicator calls a region that it does not know "TZ?". */
    while (g_ascii_isalnum(peek(in)) || (peek(in) != 0 && strchr("/_+-: ?", peek(in)) != NULL)) {
        cursor_u8(in);
    }
    return (Value){(const char *)start, (uint32_t)(in->at - start), VALUE_TEXT};
}

static void read_zone(Cursor *in, Pb__FeedFormat format, OracleTime *time)
{
    if (accept(in, 'Z')) {
        time->zone = ZONE_Z;
    }
    const bool has_space = accept(in, ' ');
    if (peek(in) == '+' || peek(in) == '-') {
        time->zone = ZONE_OFFSET;
        time->offset_seconds = read_offset(in);
    } else if (has_space) {
        time->zone = time->zone == ZONE_Z ? ZONE_OFFSET : ZONE_REGION;
        time->region = read_region(in);
    }
    if (time->zone != ZONE_NONE && accept(in, '[')) {
        time->zone = ZONE_OFFSET;
        read_region(in);
        expect(in, ']');
    }
    if (has_space && format == PB__FEED_FORMAT__OPENLOGREPLICATOR) {
        time->zone = ZONE_OFFSET;
        time->offset_seconds = 0;
    }
}

bool oracle_time_read(Pb__FeedFormat format, Value text, OracleTime *time)
{
    Cursor in = cursor_over(text.text, text.length);

    *time = (OracleTime){.date = read_date(&in, format)};
    if (accept(&in, ' ') || accept(&in, 'T') || accept(&in, ':')) {
        time->second = read_clock(&in, 2);
        time->fraction_digits = read_fraction(&in, &time->nanosecond);
    }
    if (cursor_left(&in) > 0) {
        read_zone(&in, format, time);
    }
    const bool is_misprinted = format == PB__FEED_FORMAT__OPENLOGREPLICATOR && time->date.year <= 0 &&
                               (time->second != 0 || time->nanosecond != 0);
    return !in.failed && cursor_left(&in) == 0 && !is_misprinted;
}

/* Divides toward minus infinity, and returns the remainder. */
static int64_t take_remainder(int64_t *number, int64_t divisor)
{
    const int64_t remainder = *number % divisor;

    *number = *number / divisor - (remainder < 0);
    return remainder < 0 ? remainder + divisor : remainder;
}

OracleTime oracle_time_from_count(int64_t count, int fraction_digits)
{
    OracleTime time = {.fraction_digits = fraction_digits};

    time.nanosecond = (uint32_t)take_remainder(&count, POWERS_OF_TEN[fraction_digits]) *
                      POWERS_OF_TEN[ORACLE_FRACTION_DIGITS - fraction_digits];
    time.second = (int)take_remainder(&count, DAY_SECONDS);
    time.date = datetime_calendar(count - DAYS_FROM_1970_TO_2000);
    return time;
}

int64_t oracle_time_seconds(const OracleTime *time)
{
    const int64_t days = datetime_days(time->date.year, time->date.month, time->date.day) + DAYS_FROM_1970_TO_2000;

    return days * DAY_SECONDS + time->second - time->offset_seconds;
}

/* printf would cost more than all the rest of a value's way. */
static uint8_t *put_digits(uint8_t *at, uint64_t number, int width)
{
    for (int i = width - 1; i >= 0; i--, number /= 10) {
        at[i] = (uint8_t)('0' + number % 10);
    }
    return at + width;
}

static uint8_t *put_field(uint8_t *at, char before, int number)
{
    *at = (uint8_t)before;
    return put_digits(at + 1, (uint64_t)number, 2);
}

static uint8_t *put_clock(uint8_t *at, char before, int seconds)
{
    at = put_field(at, before, seconds / 3600);
    return put_field(put_field(at, ':', seconds / 60 % 60), ':', seconds % 60);
}

static uint8_t *put_fraction(uint8_t *at, uint32_t nanoseconds)
{
    if (nanoseconds == 0) {
        return at;
    }
    *at = '.';
    at = put_digits(at + 1, nanoseconds, ORACLE_FRACTION_DIGITS);
    while (at[-1] == '0') {
        at--;
    }
    return at;
}

void oracle_time_append(const OracleTime *time, GString *text)
{
    const bool is_bc = time->date.year <= 0;
    const uint64_t year = (uint64_t)(is_bc ? 1 - time->date.year : time->date.year);
    uint8_t *at = bytes_reserve(text, TIME_TEXT_BYTES + time->region.length);
    int year_digits = 4;

    for (uint64_t rest = year / 10000; rest > 0; rest /= 10) {
        year_digits++;
    }
    at = put_digits(at, year, year_digits);
    at = put_field(put_field(at, '-', time->date.month), '-', time->date.day);
    at = put_fraction(put_clock(at, ' ', time->second), time->nanosecond);
    if (time->zone == ZONE_OFFSET) {
        at = put_clock(at, time->offset_seconds < 0 ? '-' : '+', ABS(time->offset_seconds));
        at -= time->offset_seconds % 60 == 0 ? strlen(":00") : 0;
    } else if (time->zone == ZONE_REGION) {
        at = put_bytes(put_bytes(at, " ", 1), time->region.text, time->region.length);
    }
    bytes_advance(text, is_bc ? put_bytes(at, " BC", strlen(" BC")) : at);
}

static void read_iso_date_part(Cursor *in, int sign, OracleInterval *interval)
{
    const int64_t count = sign * read_digits(in, 1, COUNT_MAX_DIGITS);

    if (accept(in, 'Y')) {
        interval->months += count * 12;
    } else if (accept(in, 'M')) {
        interval->months += count;
    } else {
        expect(in, 'D');
        interval->days += count;
    }
}

static void read_iso_time_part(Cursor *in, int sign, OracleInterval *interval)
{
    const int64_t count = sign * read_digits(in, 1, COUNT_MAX_DIGITS - 1);
    uint32_t nanoseconds = 0;

    if (accept(in, 'H')) {
        interval->seconds += count * 3600;
    } else if (accept(in, 'M')) {
        interval->seconds += count * 60;
    } else {
        read_fraction(in, &nanoseconds);
        expect(in, 'S');
        interval->seconds += count;
        interval->nanoseconds = sign * (int32_t)nanoseconds;
        if (cursor_left(in) > 0) {
            cursor_fail(in);
        }
    }
}

static void read_iso_interval(Cursor *in, int sign, OracleInterval *interval)
{
    const int most_parts = 3;

    if (cursor_left(in) == 0) {
        cursor_fail(in);
    }
    for (int i = 0; i < most_parts && cursor_left(in) > 0 && peek(in) != 'T'; i++) {
        read_iso_date_part(in, sign * read_sign(in), interval);
    }
    if (accept(in, 'T')) {
        for (int i = 0; i == 0 || (i < most_parts && cursor_left(in) > 0); i++) {
            read_iso_time_part(in, sign * read_sign(in), interval);
        }
    }
    const int direction = SIGN_OF_DIFFERENCE(interval->seconds, 0);
    if (direction * interval->nanoseconds < 0) {
        interval->seconds -= direction;
        interval->nanoseconds += direction * (int32_t)POWERS_OF_TEN[ORACLE_FRACTION_DIGITS];
    }
}

static void read_oracle_interval(Cursor *in, int sign, OracleInterval *interval)
{
    const int64_t leading = read_digits(in, 1, COUNT_MAX_DIGITS);
    uint32_t nanoseconds = 0;

    /* GoldenGate may also put its colon after the day. */
    const bool has_clock = cursor_left(in) > strlen("-11");
    if (!accept(in, ' ') && !accept(in, ',') && !(has_clock && accept(in, ':'))) {
        expect(in, '-');
    }
    if (!has_clock) {
        interval->months = sign * (leading * 12 + read_below(in, 1, 12));
        return;
    }
    const Cursor clock = *in;
    interval->days = sign * leading;
    interval->seconds = (int64_t)sign * read_clock(in, 2);
    /* Without its seconds, "1:02:03" could as well start with the hours. */
    if (cursor_left(&clock) - cursor_left(in) < strlen("00:00:00")) {
        cursor_fail(in);
    }
    read_fraction(in, &nanoseconds);
    interval->nanoseconds = sign * (int32_t)nanoseconds;
}

bool oracle_interval_read(Value text, OracleInterval *interval)
{
    Cursor in = cursor_over(text.text, text.length);
    const int sign = read_sign(&in);

    *interval = (OracleInterval){0};
    if (accept(&in, 'P')) {
        read_iso_interval(&in, sign, interval);
    } else {
        read_oracle_interval(&in, sign, interval);
    }
    return !in.failed && cursor_left(&in) == 0;
}

void oracle_interval_append(const OracleInterval *interval, GString *text)
{
    const int64_t seconds = interval->seconds;

    /* PostgreSQL reads each number as a double, so the one with the fraction must be small. */
    g_string_append_printf(text, "P%" G_GINT64_FORMAT "Y%dM%" G_GINT64_FORMAT "DT%" G_GINT64_FORMAT "H%dM%s%d",
                           interval->months / 12, (int)(interval->months % 12), interval->days, seconds / 3600,
                           (int)(seconds / 60 % 60), seconds % 60 < 0 || interval->nanoseconds < 0 ? "-" : "",
                           (int)ABS(seconds % 60));
    uint8_t *at = put_fraction(bytes_reserve(text, TIME_TEXT_BYTES), (uint32_t)ABS(interval->nanoseconds));
    bytes_advance(text, put_bytes(at, "S", 1));
}

bool oracle_hex_append_bytea(Value hex, GString *text)
{
    Cursor in = cursor_over(hex.text, hex.length);

    while (g_ascii_isxdigit(peek(&in))) {
        cursor_u8(&in);
    }
    if (cursor_left(&in) > 0 || hex.length % 2 != 0) {
        return false;
    }
    g_string_append(text, "\\x");
    g_string_append_len(text, hex.text, hex.length);
    return true;
}

/* GLib's decoder skips what it does not know, and lacks the URL-safe alphabet. */
bool oracle_base64_decode(Value base64, GString *bytes)
{
    Cursor in = cursor_over(base64.text, base64.length);
    uint8_t *const start = bytes_reserve(bytes, base64.length);
    uint8_t *at = start;
    gsize length = 0;

    for (uint8_t c = peek(&in); g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_'; c = peek(&in)) {
        cursor_u8(&in);
        *at++ = c == '-' ? '+' : c == '_' ? '/' : c;
    }
    for (int i = 0; i < 2 && accept(&in, '='); i++) {
        *at++ = '=';
    }
    *at = '\0';
    const bool is_valid = cursor_left(&in) == 0 && base64.length % 4 == 0;
    if (is_valid && base64.length > 0) {
        g_base64_decode_inplace((char *)start, &length);
    }
    bytes_advance(bytes, start + length);
    return is_valid;
}

bool oracle_base64_append_bytea(Value base64, GString *text)
{
    const size_t start = text->len;

    if (!oracle_base64_decode(base64, text)) {
        return false;
    }
    const size_t length = text->len - start;
    g_string_set_size(text, start + 2 + 2 * length);
    /* From the end, so that no byte is overwritten before it is read. */
    char *bytes = text->str + start;
    for (size_t i = length; i > 0; i--) {
        const uint8_t byte = (uint8_t)bytes[i - 1];

        bytes[2 * i] = "0123456789abcdef"[byte >> 4];
        bytes[2 * i + 1] = "0123456789abcdef"[byte & 0xF];
    }
    bytes[0] = '\\';
    bytes[1] = 'x';
    return true;
}
