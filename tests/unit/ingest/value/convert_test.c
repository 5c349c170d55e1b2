#include "ingest/value/convert.h"

#include "plan/type_oids.h"

#include <criterion/criterion.h>

#define OLR PB__FEED_FORMAT__OPENLOGREPLICATOR
#define DEBEZIUM PB__FEED_FORMAT__DEBEZIUM
#define GOLDENGATE PB__FEED_FORMAT__GOLDENGATE

#define FROM(feed_format, ...)                   \
    .format = feed_format, .from = &(FeedColumn) \
    {                                            \
        .type = __VA_ARGS__                      \
    }
#define TO(oid, modifier)                                             \
    .to = &(Pb__Column)                                               \
    {                                                                 \
        .type = "that", .base_type_oid = oid, .base_typmod = modifier \
    }
#define UNTYPED(format, oid, modifier) (&(ValueConversion){FROM(format, FEED_UNTYPED), TO(oid, modifier)})
#define TYPED(type, oid, modifier) (&(ValueConversion){FROM(DEBEZIUM, type), TO(oid, modifier)})
#define NUMERIC(precision, scale) (((precision) << 16 | ((scale)&0x7FF)) + TYPMOD_OFFSET)
#define INTERVAL(fields, precision) ((fields) << 16 | (precision))

static void expect_stored(const ValueConversion *conversion, const char *text, const char *expected)
{
    g_autoptr(GString) scratch = g_string_new("left over");
    g_autoptr(GError) error = NULL;
    Value value = {text, (uint32_t)strlen(text), VALUE_TEXT};

    cr_assert(value_convert(conversion, &value, scratch, &error), "%s: %s", text, error != NULL ? error->message : "");
    g_autofree char *stored = g_strndup(value.text, value.length);
    cr_expect_str_eq(stored, expected, "%s became %s", text, stored);
}

static void expect_kept(const ValueConversion *conversion, const char *text)
{
    expect_stored(conversion, text, text);
}

static void expect_error(const ValueConversion *conversion, const char *text, ErrorCode code, const char *words)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Value value = {text, (uint32_t)strlen(text), VALUE_TEXT};

    cr_assert_not(value_convert(conversion, &value, scratch, &error), "%s passed", text);
    cr_expect(error_is(error, code) && strstr(error->message, words) != NULL, "%s: %s", text, error->message);
    const char *public = error_public(error);
    cr_expect(strstr(public, HINT_LEAD) != NULL && (strlen(text) < 4 || strstr(public, text) == NULL), "%s", public);
}

static void expect_conflict(const ValueConversion *conversion, const char *text, const char *words)
{
    expect_error(conversion, text, ERROR_CONFLICT, words);
}

Test(convert, a_whole_number_in_any_notation_fits_an_integer)
{
    const ValueConversion *integer = UNTYPED(GOLDENGATE, OID_INT8, -1);

    expect_kept(integer, "-42");
    expect_stored(integer, "1.0", "1");
    expect_stored(integer, "1E3", "1000");
    expect_stored(integer, "-10.250e+2", "-1025");
    expect_stored(integer, "0.0012e4", "12");
    expect_stored(integer, "1200e-2", "12");
    expect_stored(integer, "-0.00", "0");
    expect_conflict(integer, "1.5", "would round");
    expect_conflict(integer, "1e-1", "would round");
    expect_conflict(integer, "1e30", "would not hold");
    expect_conflict(integer, "1e99999999999999999999", "a whole number");
    expect_conflict(integer, "0x10", "a whole number");
    expect_conflict(integer, "NaN", "a whole number");
}

Test(convert, a_numeric_takes_no_more_digits_than_its_scale)
{
    const ValueConversion *cents = TYPED(FEED_DECIMAL, OID_NUMERIC, NUMERIC(38, 2));
    const ValueConversion *hundreds = TYPED(FEED_DECIMAL, OID_NUMERIC, NUMERIC(5, -2));

    expect_kept(cents, "-123456789012345678901234567890123456.78");
    expect_kept(cents, "1.2500000");
    expect_kept(cents, ".5");
    expect_kept(cents, "1.234E1");
    expect_kept(cents, "NaN");
    expect_conflict(cents, "1.005", "would round");
    expect_conflict(cents, "1E-3", "`map`");
    expect_conflict(cents, "1,50", "needs a number");
    expect_kept(hundreds, "1200");
    expect_kept(hundreds, "0");
    expect_conflict(hundreds, "1250", "would round");
    expect_kept(TYPED(FEED_DECIMAL, OID_NUMERIC, -1), "1.0E-130");
}

Test(convert, a_double_of_debezium_may_be_a_rounded_number)
{
    expect_error(TYPED(FEED_DOUBLE, OID_NUMERIC, -1), "42.5", ERROR_PROBLEM, "decimal.handling.mode");
    expect_error(TYPED(FEED_DOUBLE, OID_INT8, -1), "42.0", ERROR_PROBLEM, "decimal.handling.mode");
    expect_error(UNTYPED(DEBEZIUM, OID_NUMERIC, -1), "1.25E19", ERROR_PROBLEM, "decimal.handling.mode");
    expect_kept(UNTYPED(DEBEZIUM, OID_NUMERIC, -1), "1.25E+19");
    expect_kept(TYPED(FEED_DOUBLE, OID_FLOAT8, -1), "42.5");
}

Test(convert, a_number_goes_into_a_float_only_if_it_reads_back_equal)
{
    const ValueConversion *real = TYPED(FEED_DECIMAL, OID_FLOAT4, -1);
    const ValueConversion *wide = TYPED(FEED_DECIMAL, OID_FLOAT8, -1);

    expect_kept(real, "0.1");
    expect_kept(real, "16777216");
    expect_conflict(real, "16777217", "would round");
    expect_conflict(real, "1e39", "would round");
    expect_conflict(real, "1.2345e-44", "would round");
    expect_kept(wide, "0.30000000000000004");
    expect_kept(wide, "-Infinity");
    expect_conflict(wide, "0.10000000000000001", "would round");
    expect_conflict(wide, "9007199254740993", "would round");
    expect_conflict(wide, "1.00000000000000000000000000000000000001", "would round");
    expect_conflict(TYPED(FEED_DOUBLE, OID_FLOAT4, -1), "2.718281828459045", "would round");
    expect_kept(UNTYPED(GOLDENGATE, OID_FLOAT8, -1), "1.0000000000000001E-001");
}

Test(convert, a_float_that_openlogreplicator_may_have_rounded_names_the_setting)
{
    expect_error(UNTYPED(OLR, OID_FLOAT8, -1), "3.14159", ERROR_PROBLEM, "\"schema\"");
    expect_kept(UNTYPED(OLR, OID_FLOAT8, -1), "3.141592");
}

Test(convert, digits_that_may_be_base64_are_no_number)
{
    static const uint32_t types[] = {OID_INT4, OID_NUMERIC, OID_FLOAT8};

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        expect_error(&(ValueConversion){FROM(DEBEZIUM, FEED_UNTYPED, .may_be_base64 = true), TO(types[i], -1)}, "1234",
                     ERROR_PROBLEM, "schemas.enable");
        expect_kept(UNTYPED(DEBEZIUM, types[i], -1), "1234");
    }
}

Test(convert, a_time_loses_neither_digits_nor_its_time_of_day_nor_its_zone)
{
    static const FeedType types[] = {FEED_UNTYPED, FEED_TIMESTAMP, FEED_STRING};

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        expect_kept(TYPED(types[i], OID_TIMESTAMP, -1), "2025-05-06 07:08:09.123456");
        expect_conflict(TYPED(types[i], OID_TIMESTAMP, 6), "2025-05-06 07:08:09.1234567", "to text");
        expect_kept(TYPED(types[i], OID_TIMESTAMP, 0), "2025-05-06 07:08:09");
        expect_conflict(TYPED(types[i], OID_TIMESTAMP, 0), "2025-05-06 07:08:09.5", "timestamp(6)");
        expect_kept(TYPED(types[i], OID_DATE, -1), "2025-05-06 00:00:00");
        expect_conflict(TYPED(types[i], OID_DATE, -1), "2025-05-06 00:00:01", "time of day");
        expect_conflict(TYPED(types[i], OID_DATE, -1), "2025-05-06 00:00:00.1", "time of day");
    }
    expect_conflict(TYPED(FEED_TIMESTAMP_WITH_ZONE, OID_TIMESTAMP, -1), "2025-05-06 07:08:09+02:00", "time zone");
    expect_conflict(UNTYPED(GOLDENGATE, OID_TIMESTAMP, -1), "2025-05-06:07:08:09 +02:00", "time zone");
    expect_conflict(TYPED(FEED_INTEGER, OID_DATE, -1), "20250506", "needs a valid time");
    expect_conflict(UNTYPED(GOLDENGATE, OID_DATE, -1), "05/06/2025", "gg.format.timestamp");
}

Test(convert, a_time_without_a_zone_is_utc_in_a_column_with_one)
{
    expect_stored(UNTYPED(GOLDENGATE, OID_TIMESTAMPTZ, -1), "2025-05-06:07:08:09", "2025-05-06 07:08:09+00:00");
    expect_stored(TYPED(FEED_TIMESTAMP, OID_TIMESTAMPTZ, -1), "2025-05-06 07:08:09", "2025-05-06 07:08:09 +00");
    expect_stored(UNTYPED(DEBEZIUM, OID_TIMESTAMP, -1), "2025-05-06T07:08:09Z", "2025-05-06 07:08:09");
}

Test(convert, a_region_gives_the_offset_unless_the_hour_comes_twice)
{
    const ValueConversion *zoned = UNTYPED(GOLDENGATE, OID_TIMESTAMPTZ, -1);

    expect_stored(zoned, "2025-07-01 12:00:00 Europe/Paris", "2025-07-01 12:00:00+02:00");
    expect_stored(zoned, "2025-01-01 12:00:00 AMERICA/NEW_YORK", "2025-01-01 12:00:00-05:00");
    expect_stored(zoned, "2025-01-01 12:00:00 UTC", "2025-01-01 12:00:00+00:00");
    expect_stored(zoned, "2025-10-26 02:30:00 Europe/Paris CEST", "2025-10-26 02:30:00+02:00");
    expect_conflict(zoned, "2025-10-26 02:30:00 Europe/Paris", "comes twice");
    expect_conflict(zoned, "2025-03-30 02:30:00 Europe/Paris", "does not exist");
    expect_conflict(zoned, "2025-03-30 02:30:00 Europe/Atlantis", "tzdata");
}

Test(convert, a_count_or_a_rounded_time_names_the_feeds_setting)
{
    expect_error(UNTYPED(OLR, OID_TIMESTAMP, -1), "1746515289000000000", ERROR_PROBLEM, "\"timestamp\": 12");
    expect_error(UNTYPED(OLR, OID_TIMESTAMPTZ, -1), "1746515289,+02:00", ERROR_PROBLEM, "\"timestamp-tz\": 8");
    expect_error(UNTYPED(OLR, OID_INTERVAL, -1), "-14", ERROR_PROBLEM, "interval-ytm");
    expect_error(UNTYPED(DEBEZIUM, OID_DATE, -1), "-86400000", ERROR_PROBLEM, "time.precision.mode=isostring");
    expect_error(UNTYPED(DEBEZIUM, OID_INTERVAL, -1), "60000000", ERROR_PROBLEM, "interval.handling.mode");
    expect_error(UNTYPED(OLR, OID_TIMESTAMP, -1), "2025-05-06 07:08:09.123", ERROR_PROBLEM, "\"timestamp\": 12");
    expect_error(UNTYPED(OLR, OID_TIMESTAMPTZ, 3), "2025-05-06 07:08:09 +02:00", ERROR_PROBLEM, "\"timestamp-tz\"");
    expect_kept(UNTYPED(OLR, OID_TIMESTAMP, 3), "2025-05-06 07:08:09.123");
    expect_stored(UNTYPED(OLR, OID_TIMESTAMP, 0), "2025-05-06 07:08:09.000000000", "2025-05-06 07:08:09");
}

Test(convert, an_interval_must_fit_the_columns_fields_and_precision)
{
    const int year = 1 << 2;
    const int year_to_month = year | 1 << 1;
    const int day = 1 << 3;
    const int day_to_minute = day | 1 << 10 | 1 << 11;

    expect_stored(UNTYPED(OLR, OID_INTERVAL, -1), "-1,02:03:04.500000000", "P0Y0M-1DT-2H-3M-4.5S");
    expect_conflict(UNTYPED(OLR, OID_INTERVAL, -1), "1,02:03:04.000000001", "to text");
    expect_conflict(UNTYPED(OLR, OID_INTERVAL, INTERVAL(0x7FFF, 2)), "1,02:03:04.125", "would round");
    expect_kept(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(year, 0xFFFF)), "P2Y");
    expect_conflict(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(year, 0xFFFF)), "P2Y1M", "would round");
    expect_kept(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(year_to_month, 0xFFFF)), "P2Y1M");
    expect_conflict(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(year_to_month, 0xFFFF)), "P1M1D", "would round");
    expect_conflict(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(day, 0xFFFF)), "P1DT1H", "would round");
    expect_kept(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(day_to_minute, 0xFFFF)), "P1DT1H1M");
    expect_conflict(TYPED(FEED_INTERVAL, OID_INTERVAL, INTERVAL(day_to_minute, 0xFFFF)), "PT61S", "would round");
}

Test(convert, a_string_is_not_cut_even_by_a_space)
{
    g_autofree char *long_name = g_strnfill(64, 'n');

    expect_kept(UNTYPED(OLR, OID_VARCHAR, 3 + TYPMOD_OFFSET), "äöü");
    expect_kept(UNTYPED(OLR, OID_BPCHAR, -1), "padded   ");
    expect_conflict(UNTYPED(OLR, OID_VARCHAR, 3 + TYPMOD_OFFSET), "xyz ", "would cut");
    expect_conflict(UNTYPED(OLR, OID_BPCHAR, 3 + TYPMOD_OFFSET), "xy  ", "would cut");
    expect_conflict(UNTYPED(OLR, OID_NAME, -1), long_name, "would cut");
    expect_conflict(UNTYPED(OLR, OID_CHAR, -1), "xy", "would cut");
}

Test(convert, a_nul_character_is_refused)
{
    static const uint32_t types[] = {OID_TEXT, OID_VARCHAR, OID_NAME,    OID_BOOL, OID_UUID,
                                     OID_INT4, OID_BYTEA,   OID_NUMERIC, OID_DATE, OID_INTERVAL};
    g_autoptr(GString) scratch = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autoptr(GError) error = NULL;
        Value value = {"1\0002", 3, VALUE_TEXT};

        cr_expect_not(value_convert(UNTYPED(GOLDENGATE, types[i], -1), &value, scratch, &error));
        cr_expect(error_is(error, ERROR_CONFLICT));
    }
}

Test(convert, bytes_are_read_as_the_format_spells_them)
{
    expect_stored(UNTYPED(OLR, OID_BYTEA, -1), "c0de", "\\xc0de");
    expect_stored(UNTYPED(GOLDENGATE, OID_BYTEA, -1), "c0de", "\\x73475e");
    expect_stored(UNTYPED(DEBEZIUM, OID_BYTEA, -1), "AAAAAAAAAAAAAAAA", "\\x000000000000000000000000");
    expect_kept(TYPED(FEED_BINARY, OID_BYTEA, -1), "\\xc0de");
    expect_conflict(UNTYPED(OLR, OID_BYTEA, -1), "wN4=", "hexadecimal");
    expect_conflict(TYPED(FEED_STRING, OID_BYTEA, -1), "c0de", "binary.handling.mode");
    expect_error(UNTYPED(DEBEZIUM, OID_BYTEA, -1), "00c0de00c0de00c0", ERROR_PROBLEM, "binary.handling.mode");
}

Test(convert, sixteen_bytes_are_a_uuid)
{
    const char *digits = "000102030405060708090a0b0c0d0e0f";

    expect_kept(UNTYPED(OLR, OID_UUID, -1), digits);
    expect_kept(TYPED(FEED_STRING, OID_UUID, -1), "00010203-0405-0607-0809-0a0b0c0d0e0f");
    expect_stored(UNTYPED(GOLDENGATE, OID_UUID, -1), "AAECAwQFBgcICQoLDA0ODw==", digits);
    expect_stored(TYPED(FEED_BINARY, OID_UUID, -1), "\\x000102030405060708090a0b0c0d0e0f", digits);
    expect_conflict(TYPED(FEED_BINARY, OID_UUID, -1), "\\x0001", "16 bytes");
}

Test(convert, a_type_that_drops_part_of_its_input_is_refused)
{
    const uint32_t numeric_array = 1231;

    expect_error(TYPED(FEED_TIMESTAMP, OID_TIME, -1), "2025-05-06 07:08:09", ERROR_PROBLEM, "`map`");
    expect_error(TYPED(FEED_DECIMAL, OID_MONEY, -1), "1.005", ERROR_PROBLEM, "`map`");
    expect_error(TYPED(FEED_STRING, numeric_array, NUMERIC(5, 2)), "{1.005}", ERROR_PROBLEM, "`map`");
    expect_kept(TYPED(FEED_STRING, OID_BOOL, -1), "Y");
}

Test(convert, a_new_column_gets_a_type_that_holds_all_values)
{
    static const struct {
        FeedColumn from;
        const char *type;
        int32_t typmod;
    } cases[] = {
        {{.type = FEED_UNTYPED}, "text", -1},
        {{.type = FEED_INTEGER}, "bigint", -1},
        {{.type = FEED_INTEGER, .precision = 4}, "smallint", -1},
        {{.type = FEED_DECIMAL, .precision = 9}, "integer", -1},
        {{.type = FEED_DECIMAL, .precision = 18}, "bigint", -1},
        {{.type = FEED_DECIMAL, .precision = 19}, "numeric(19,0)", NUMERIC(19, 0)},
        {{.type = FEED_DECIMAL, .precision = 8, .scale = 2}, "numeric(8,2)", NUMERIC(8, 2)},
        {{.type = FEED_DECIMAL, .precision = 8, .scale = -2}, "numeric", -1},
        {{.type = FEED_DECIMAL, .precision = 2, .scale = 5}, "numeric", -1},
        {{.type = FEED_DECIMAL}, "numeric", -1},
        {{.type = FEED_STRING, .precision = 30}, "character varying(30)", 30 + TYPMOD_OFFSET},
        {{.type = FEED_FIXED_STRING, .precision = 2}, "character(2)", 2 + TYPMOD_OFFSET},
        {{.type = FEED_FIXED_STRING}, "text", -1},
        {{.type = FEED_TIMESTAMP}, "timestamp(6) without time zone", 6},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Column column = PB__COLUMN__INIT;

        column_set_feed_type(&column, &cases[i].from);
        cr_expect_str_eq(column.base_type, cases[i].type);
        cr_expect_eq(column.base_typmod, cases[i].typmod);
        g_free(column.type);
        g_free(column.base_type);
    }
}

Test(convert, a_value_that_may_be_rounded_is_still_respelled)
{
    const ValueConversion *time = &(ValueConversion){FROM(OLR, FEED_UNTYPED), TO(OID_TIMESTAMPTZ, -1), true};
    const ValueConversion *interval = &(ValueConversion){FROM(OLR, FEED_UNTYPED), TO(OID_INTERVAL, -1), true};

    expect_stored(time, "2026-01-01 08:00:00.000001001 +02:00", "2026-01-01 08:00:00.000001001+00:00");
    expect_stored(interval, "-2,08:00:00.000001001", "P0Y0M-2DT-8H0M-0.000001001S");
}
