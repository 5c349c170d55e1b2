#include "routing/value/datetime.h"

#define DAY_MICROSECONDS INT64_C(86400000000)

enum {
    FRACTION_DIGITS = 6,
    YEAR_MAX_DIGITS = 7,
    FIRST_DAY = -2451545,          /* 4714-11-24 BC */
    END_OF_TIMESTAMPS = 106751983, /* 294277-01-01 */
};

typedef struct {
    const char *at;
    const char *end;
    bool failed;
} DatetimeScanner;

static bool accept(DatetimeScanner *scanner, const char *word)
{
    const size_t length = strlen(word);
    const bool found = (size_t)(scanner->end - scanner->at) >= length && memcmp(scanner->at, word, length) == 0;

    scanner->at += found ? length : 0;
    return found;
}

static int64_t read_field(DatetimeScanner *scanner, const char *before, int least_digits, int most_digits)
{
    int64_t value = 0;
    int digits = 0;

    scanner->failed |= !accept(scanner, before);
    for (; digits < most_digits && scanner->at < scanner->end && g_ascii_isdigit(*scanner->at); digits++) {
        value = value * 10 + (*scanner->at++ - '0');
    }
    scanner->failed |= digits < least_digits;
    return value;
}

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* GLib's range of dates is too small. Here a year starts in March, so that its leap day is its last day. */
int64_t datetime_days(int64_t year, int64_t month, int64_t day)
{
    const int64_t years = year - 2000 - (month <= 2);
    const int64_t months = (month + 9) % 12;
    const int64_t leap_days = floor_divide(years, 4) - floor_divide(years, 100) + floor_divide(years, 400);
    const int64_t first_of_march = 60;

    return first_of_march + 365 * years + leap_days + (153 * months + 2) / 5 + day - 1;
}

CalendarDate datetime_calendar(int64_t date)
{
    const int64_t cycle_days = 146097; /* of 400 years */
    const int64_t since_march = date - datetime_days(2000, 3, 1);
    const int64_t cycles = floor_divide(since_march, cycle_days);
    const int64_t days = since_march - cycles * cycle_days;
    const int64_t years = (days - days / 1460 + days / 36524 - days / (cycle_days - 1)) / 365;
    const int64_t day_of_year = days - (365 * years + years / 4 - years / 100);
    const int64_t months = (5 * day_of_year + 2) / 153;

    return (CalendarDate){.year = 2000 + cycles * 400 + years + (months >= 10),
                          .month = (int)((months + 2) % 12 + 1),
                          .day = (int)(day_of_year - (153 * months + 2) / 5 + 1)};
}

/* Takes the date from the start of the text, and the era from its end. */
static int64_t read_date(DatetimeScanner *scanner)
{
    const size_t era_bytes = strlen(" BC");
    const bool is_bc =
        (size_t)(scanner->end - scanner->at) > era_bytes && text_spells(scanner->end - era_bytes, era_bytes, " BC");

    scanner->end -= is_bc ? era_bytes : 0;
    const int64_t year = read_field(scanner, "", 4, YEAR_MAX_DIGITS);
    const int64_t month = read_field(scanner, "-", 2, 2);
    const int64_t day = read_field(scanner, "-", 2, 2);
    const int64_t date = datetime_days(is_bc ? 1 - year : year, month, day);
    scanner->failed |= date < FIRST_DAY;
    return date;
}

static int64_t read_time(DatetimeScanner *scanner)
{
    const int64_t hours = read_field(scanner, " ", 2, 2);
    const int64_t minutes = read_field(scanner, ":", 2, 2);
    const int64_t seconds = read_field(scanner, ":", 2, 2);
    int64_t microseconds = 0;

    if (accept(scanner, ".")) {
        const char *start = scanner->at;

        microseconds = read_field(scanner, "", 1, FRACTION_DIGITS);
        for (ptrdiff_t digits = scanner->at - start; digits < FRACTION_DIGITS; digits++) {
            microseconds *= 10;
        }
    }
    return ((hours * 60 + minutes) * 60 + seconds) * G_USEC_PER_SEC + microseconds;
}

/* For a text that is not a finite date or time. */
static Datum parse_infinity(const char *text, uint32_t length)
{
    if (text_spells(text, length, "infinity")) {
        return datum_integer(INT64_MAX);
    }
    return text_spells(text, length, "-infinity") ? datum_integer(INT64_MIN) : datum_without_value(DATUM_FAILED);
}

Datum datetime_parse_date(const char *text, uint32_t length)
{
    DatetimeScanner scanner = {text, text + length, false};
    const int64_t date = read_date(&scanner);

    return scanner.failed || scanner.at != scanner.end ? parse_infinity(text, length) : datum_integer(date);
}

Datum datetime_parse_timestamp(const char *text, uint32_t length, const char *zone)
{
    DatetimeScanner scanner = {text, text + length, false};
    const int64_t date = read_date(&scanner);
    const int64_t time = read_time(&scanner);

    if (scanner.failed || !accept(&scanner, zone) || scanner.at != scanner.end || date >= END_OF_TIMESTAMPS) {
        return parse_infinity(text, length);
    }
    return datum_integer(date * DAY_MICROSECONDS + time);
}

static bool is_infinite(int64_t moment)
{
    return moment == INT64_MIN || moment == INT64_MAX;
}

int64_t datetime_midnight(int64_t date)
{
    if (is_infinite(date)) {
        return date;
    }
    return date < END_OF_TIMESTAMPS ? date * DAY_MICROSECONDS : DATETIME_TOO_LATE;
}

int64_t datetime_date_of(int64_t timestamp)
{
    return is_infinite(timestamp) ? timestamp : floor_divide(timestamp, DAY_MICROSECONDS);
}
