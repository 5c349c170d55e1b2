#include "ingest/format/oracle_text.h"

#include <criterion/criterion.h>

#define OLR PB__FEED_FORMAT__OPENLOGREPLICATOR
#define DEBEZIUM PB__FEED_FORMAT__DEBEZIUM
#define GOLDENGATE PB__FEED_FORMAT__GOLDENGATE
#define REFUSED ""

static Value text_value(const char *text)
{
    return (Value){text, (uint32_t)strlen(text), VALUE_TEXT};
}

static void expect_time(Pb__FeedFormat format, const char *spelling, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    OracleTime time;

    if (oracle_time_read(format, text_value(spelling), &time)) {
        oracle_time_append(&time, text);
    }
    cr_expect_str_eq(text->str, expected, "%s gave %s", spelling, text->str);
}

static void expect_interval(const char *spelling, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    OracleInterval interval;

    if (oracle_interval_read(text_value(spelling), &interval)) {
        oracle_interval_append(&interval, text);
    }
    cr_expect_str_eq(text->str, expected, "%s gave %s", spelling, text->str);
}

static void expect_bytea(bool (*append)(Value, GString *), const char *spelling, const char *expected)
{
    g_autoptr(GString) text = g_string_new("kept");

    cr_expect_eq(append(text_value(spelling), text), *expected != '\0', "%s", spelling);
    cr_expect(g_str_has_prefix(text->str, "kept"));
    cr_expect_str_eq(text->str + strlen("kept"), expected);
}

Test(oracle_text, a_time_is_read_with_any_separator_and_all_its_digits)
{
    expect_time(GOLDENGATE, "1991-07-02:08:30:05", "1991-07-02 08:30:05");
    expect_time(GOLDENGATE, "1991-07-02", "1991-07-02 00:00:00");
    expect_time(OLR, "2024-02-29 23:59:59.120000000", "2024-02-29 23:59:59.12");
    expect_time(OLR, "2024-02-29T23:59:59.000000001Z", "2024-02-29 23:59:59.000000001");
    expect_time(DEBEZIUM, "2024-02-29T23:59Z", "2024-02-29 23:59:00");
}

Test(oracle_text, what_is_no_time_is_refused)
{
    static const char *const texts[] = {"",
                                        "1700000000",
                                        "02-JUL-91",
                                        "2023-02-29",
                                        "2024-00-01",
                                        "0000-01-01",
                                        "2024-01-01 24:00:00",
                                        "2024-01-01 10:00:60",
                                        "2024-01-01 10:00:00.",
                                        "2024-01-01 10:00:00.1234567891",
                                        "2024-01-01 10:00:00 ",
                                        "2024-01-01 10:00:00 ../zone",
                                        "1700000000,Asia/Tokyo"};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        expect_time(GOLDENGATE, texts[i], REFUSED);
    }
}

Test(oracle_text, a_zoned_time_is_local_except_in_openlogreplicator)
{
    expect_time(GOLDENGATE, "2024-06-01:12:00:00.5 -03:30", "2024-06-01 12:00:00.5-03:30");
    expect_time(GOLDENGATE, "2024-06-01 12:00:00 Asia/Tokyo", "2024-06-01 12:00:00 Asia/Tokyo");
    expect_time(DEBEZIUM, "2024-06-01T12:00:00+09:00[Asia/Tokyo]", "2024-06-01 12:00:00+09:00");
    expect_time(DEBEZIUM, "1880-06-01T12:00:00+00:09:21", "1880-06-01 12:00:00+00:09:21");
    expect_time(DEBEZIUM, "2024-06-01T12:00:00Z[UTC]", "2024-06-01 12:00:00+00:00");
    expect_time(OLR, "2024-06-01 12:00:00.000 +09:00", "2024-06-01 12:00:00+00:00");
    expect_time(OLR, "2024-06-01T12:00:00.000Z Asia/Tokyo", "2024-06-01 12:00:00+00:00");
    expect_time(OLR, "2024-06-01 12:00:00 TZ?", "2024-06-01 12:00:00+00:00");
}

Test(oracle_text, only_debezium_counts_a_year_zero)
{
    expect_time(GOLDENGATE, "-0044-03-15 11:00:00", "0044-03-15 11:00:00 BC");
    expect_time(DEBEZIUM, "-0043-03-15T11:00:00Z", "0044-03-15 11:00:00 BC");
    expect_time(DEBEZIUM, "0000-03-15T11:00:00+01:00", "0001-03-15 11:00:00+01:00 BC");
    expect_time(OLR, "-0044-03-15 00:00:00.000000000", "0044-03-15 00:00:00 BC");
    expect_time(OLR, "-0044-03-16 13:00:00.000000000", REFUSED);
}

Test(oracle_text, counts_since_1970_agree_with_glib)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 5000; i++) {
        const int64_t seconds = (int64_t)g_rand_double_range(random, -62135596800.0, 253402300799.0);
        g_autoptr(GDateTime) expected = g_date_time_new_from_unix_utc(seconds);
        const OracleTime time = oracle_time_from_count(seconds * 1000 + 7, 3);

        cr_assert(time.date.year == g_date_time_get_year(expected) &&
                  time.date.month == g_date_time_get_month(expected) &&
                  time.date.day == g_date_time_get_day_of_month(expected) && time.nanosecond == 7000000);
        cr_assert_eq(oracle_time_seconds(&time), seconds);
    }
}

Test(oracle_text, an_intervals_sign_applies_to_all_its_fields)
{
    expect_interval("+01-02", "P1Y2M0DT0H0M0S");
    expect_interval("-1,11", "P-1Y-11M0DT0H0M0S");
    expect_interval("-0 3", "P0Y-3M0DT0H0M0S");
    expect_interval("+1 02:03:04.5", "P0Y0M1DT2H3M4.5S");
    expect_interval("-12-02:03:04.000000001", "P0Y0M-12DT-2H-3M-4.000000001S");
    expect_interval("-0,00:00:00.250000000", "P0Y0M0DT0H0M-0.25S");
    expect_interval("P1Y2M3DT4H5M6.78S", "P1Y2M3DT4H5M6.78S");
    expect_interval("P0Y0M-3DT-4H0M-0.5S", "P0Y0M-3DT-4H0M-0.5S");
    expect_interval("-PT3661S", "P0Y0M0DT-1H-1M-1S");
    expect_interval("PT1M-0.5S", "P0Y0M0DT0H0M59.5S");
}

Test(oracle_text, what_is_no_interval_is_refused)
{
    static const char *const texts[] = {"", "14", "-14", "1-12", "1:02", "1:02:03", "P", "PT", "P1", "PT1.5H", "1 day"};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        expect_interval(texts[i], REFUSED);
    }
}

Test(oracle_text, hex_and_base64_become_bytea)
{
    expect_bytea(oracle_hex_append_bytea, "00ff1A", "\\x00ff1A");
    expect_bytea(oracle_hex_append_bytea, "", "\\x");
    expect_bytea(oracle_hex_append_bytea, "abc", REFUSED);
    expect_bytea(oracle_hex_append_bytea, "zz", REFUSED);
    expect_bytea(oracle_base64_append_bytea, "AP8aAA==", "\\x00ff1a00");
    expect_bytea(oracle_base64_append_bytea, "-_8=", "\\xfbff");
    expect_bytea(oracle_base64_append_bytea, "", "\\x");
    expect_bytea(oracle_base64_append_bytea, "AP8", REFUSED);
    expect_bytea(oracle_base64_append_bytea, "A===", REFUSED);
    expect_bytea(oracle_base64_append_bytea, "AP 8", REFUSED);
}
