#include "tests/unit/ingest/format/parser_fixture.h"

#define NAMED(type, name) "'type':'" type "','name':'" name "'"
#define TIME(type, name) NAMED(type, "io.debezium.time." name)
#define DECIMAL(precision, scale)                           \
    NAMED("bytes", "org.apache.kafka.connect.data.Decimal") \
    ",'parameters':{'scale':'" #scale "','connect.decimal.precision':'" #precision "'}"
#define VARIABLE NAMED("struct", "io.debezium.data.VariableScaleDecimal")
#define CONNECT_TIME NAMED("int64", "org.apache.kafka.connect.data.Timestamp")
#define FROM(type, more) ",'parameters':{'__debezium.source.column.type':'" type "'" more "}"
#define SIZE(what, size) ",'__debezium.source.column." what "':'" #size "'"

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__DEBEZIUM);
}

TestSuite(connect_schema, .init = open_parser, .fini = parser_fixture_close);

static const char *read_row(const char *field, const char *value)
{
    return parse("{'schema':{'fields':[{'field':'after','fields':[{'field':'A',%s}]}]},'payload':{'op':'r','source':"
                 "{'schema':'S','table':'T'},'after':{'A':%s}}}",
                 field, value);
}

static void expect_values(const char *const cases[][4], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *event = g_strdup_printf("snapshot s.t (a=%s)", cases[i][3]);
        expect_text(read_row(cases[i][0], cases[i][1]), event);
        expect_text(parsed_columns() + strlen("a "), cases[i][2]);
    }
}

Test(connect_schema, numbers_are_exact)
{
    const char *const cases[][4] = {
        {"'type':'int16'", "-999", "integer(4)", "-999"},
        {"'type':'int64'", "'999999999999999999'", "integer(18)", "999999999999999999"},
        {"'type':'float'", "'NaN'", "float", "NaN"},
        {"'type':'double'", "2.718281828459045E-300", "double", "2.718281828459045E-300"},
        {"'type':'boolean'", "true", "boolean", "true"},
        {DECIMAL(9, 2), "'AA=='", "decimal(9,2)", "0.00"},
        {DECIMAL(9, 2), "'/w=='", "decimal(9,2)", "-0.01"},
        {DECIMAL(9, 2), "'AIA='", "decimal(9,2)", "1.28"},
        {DECIMAL(9, 2), "'/wA='", "decimal(9,2)", "-2.56"},
        {DECIMAL(9, 2), "12.50", "decimal(9,2)", "12.50"},
        {DECIMAL(20, -3), "'ew=='", "decimal(20,-3)", "123000"},
        {DECIMAL(20, -3), "'AA=='", "decimal(20,-3)", "0"},
        {DECIMAL(38, 0), "'SztMqFqGxHoJiiI//////w=='", "decimal(38,0)", "99999999999999999999999999999999999999"},
        {VARIABLE, "{'value':'O5rKAA==','scale':12}", "decimal", "0.001000000000"},
        {VARIABLE, "{'scale':-20,'value':'gA=='}", "decimal", "-12800000000000000000000"},
        {"'type':'string'" FROM("NUMBER", SIZE("length", 9) SIZE("scale", 2)), "'1.50'", "decimal(9,2)", "1.50"},
        {"'type':'string'" FROM("FLOAT", SIZE("length", 126)), "'1.5'", "decimal", "1.5"},
    };

    expect_values(cases, G_N_ELEMENTS(cases));
}

/* Doubles the decimal number in `digits`, whose last digit is first, and adds `bit`. */
static void shift_in(GString *digits, int bit)
{
    for (size_t i = 0; i < digits->len; i++) {
        bit += (digits->str[i] - '0') * 2;
        digits->str[i] = (char)('0' + bit % 10);
        bit /= 10;
    }
    g_string_append(digits, bit > 0 ? "1" : "");
}

Test(connect_schema, decimals_of_every_length_agree_with_long_multiplication)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t bytes[415];

    for (size_t length = 1; length <= sizeof bytes; length += 1 + length / 16) {
        g_autoptr(GString) digits = g_string_new("0");
        const bool is_negative = g_rand_boolean(random);
        for (size_t i = 0; i < length; i++) {
            bytes[i] = (uint8_t)(g_rand_int_range(random, i == 0, i == 0 ? 128 : 256));
            for (int bit = 7; bit >= 0; bit--) {
                shift_in(digits, bytes[i] >> bit & 1);
            }
        }
        for (size_t i = length, carry = 1; is_negative && i-- > 0; carry = carry && bytes[i] == 0) {
            bytes[i] = (uint8_t)((uint8_t)~bytes[i] + carry);
        }
        g_autofree char *base64 = g_base64_encode(bytes, length);
        g_autofree char *value = g_strdup_printf("{'scale':0,'value':'%s'}", base64);
        g_autofree char *event =
            g_strdup_printf("snapshot s.t (a=%s%s)", is_negative ? "-" : "", g_strreverse(digits->str));
        expect_text(read_row(VARIABLE, value), event);
    }
}

Test(connect_schema, times_and_intervals_are_exact)
{
    const char *const cases[][4] = {
        {TIME("int64", "Timestamp"), "-1", "timestamp", "1969-12-31 23:59:59.999"},
        {TIME("int64", "Timestamp"), "-62135596801000", "timestamp", "0001-12-31 23:59:59 BC"},
        {TIME("int64", "MicroTimestamp"), "253402300799999999", "timestamp", "9999-12-31 23:59:59.999999"},
        {TIME("int64", "NanoTimestamp"), "'1000000000123456789'", "timestamp", "2001-09-09 01:46:40.123456789"},
        {TIME("string", "IsoTimestamp"), "'-0043-03-15T12:00:00Z'", "timestamp", "0044-03-15 12:00:00 BC"},
        {TIME("string", "ZonedTimestamp"), "'2020-01-02T03:04:05.60-08:00'", "timestamptz",
         "2020-01-02 03:04:05.6-08:00"},
        {TIME("string", "ZonedTimestamp"), "'2020-01-02T03:04:05Z'", "timestamptz", "2020-01-02 03:04:05+00:00"},
        {TIME("struct", "StructuredTimestamp"),
         "{'year':2020,'month':1,'day':2,'hour':3,'minute':4,'second':5,'nanos':6}", "timestamp",
         "2020-01-02 03:04:05.000000006"},
        {TIME("struct", "StructuredZonedTimestamp"),
         "{'year':2020,'month':1,'day':2,'offsetSeconds':19800,'zoneId':null}", "timestamptz",
         "2020-01-02 00:00:00+05:30"},
        {CONNECT_TIME FROM("DATE", ""), "86400000", "timestamp", "1970-01-02 00:00:00"},
        {TIME("string", "Interval"), "'P-1Y-2M0DT0H0M0S'", "interval", "P-1Y-2M0DT0H0M0S"},
        {TIME("string", "Interval"), "'P0Y0M3DT0H1M6.78S'", "interval", "P0Y0M3DT0H1M6.78S"},
        {TIME("struct", "StructuredDuration"), "{'years':0,'days':-3,'minutes':-1,'seconds':-6,'nanos':-500000000}",
         "interval", "P0Y0M-3DT0H-1M-6.5S"},
    };

    expect_values(cases, G_N_ELEMENTS(cases));
}

Test(connect_schema, strings_and_bytes_are_exact)
{
    const char *const cases[][4] = {
        {"'type':'string'", "'AP8='", "string", "AP8="},
        {NAMED("string", "io.debezium.data.Xml"), "'<a/>'", "string", "<a/>"},
        {"'type':'string'" FROM("VARCHAR2", SIZE("length", 20)), "'a'", "string(20)", "a"},
        {"'type':'string'" FROM("NCHAR", SIZE("length", 2)), "'a '", "char(2)", "a "},
        {"'type':'bytes'", "'AP8='", "binary", "\\x00ff"},
        {"'type':'bytes'", "''", "binary", "\\x"},
        {"'type':'string'" FROM("RAW", ""), "'00ff01'", "binary", "\\x00ff01"},
        {"'type':'string'" FROM("BLOB", ""), "'AP8='", "binary", "\\x00ff"},
        {"'type':'string'" FROM("BLOB", ""), "'-_8='", "binary", "\\xfbff"},
    };

    expect_values(cases, G_N_ELEMENTS(cases));
}

Test(connect_schema, a_mode_that_loses_something_is_a_problem_that_names_the_setting)
{
    const char *const cases[][3] = {
        {"'type':'double'" FROM("NUMBER", ""), "1.5", "decimal.handling.mode=precise"},
        {CONNECT_TIME, "1", "time.precision.mode=adaptive"},
        {CONNECT_TIME FROM("TIMESTAMP(6)", SIZE("length", 6)), "1", "time.precision.mode=adaptive"},
        {TIME("int64", "MicroTimestamp") FROM("TIMESTAMP(9)", SIZE("length", 9)), "1", "time.precision.mode=adaptive"},
        {TIME("int64", "MicroDuration"), "1", "interval.handling.mode=string"},
        {TIME("string", "Interval") FROM("INTERVAL DAY(2) TO SECOND(9)", SIZE("scale", 9)), "'PT1S'", "structured"},
        {"'type':'string'" FROM("RAW", ""), "'abcd'", "binary.handling.mode=bytes"},
        {NAMED("struct", "com.example.Point"), "{'x':1}", "a type that trailhub does not read"},
        {"'type':'array'", "[1]", "a type that trailhub does not read"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_text(read_row(cases[i][0], cases[i][1]), "snapshot s.t (a=!)");
        expect_part(parsed_problem("a"), cases[i][2]);
    }
}

Test(connect_schema, a_value_that_does_not_fit_its_schema_is_a_problem)
{
    const char *const cases[][2] = {
        {DECIMAL(9, 2), "'42.50'"},
        {DECIMAL(9, 2), "''"},
        {NAMED("bytes", "org.apache.kafka.connect.data.Decimal"), "'AA=='"},
        {VARIABLE, "{'scale':2000000000,'value':'AQ=='}"},
        {VARIABLE, "{'scale':-9223372036854775808,'value':'AQ=='}"},
        {VARIABLE, "'1234'"},
        {"'type':'bytes'", "1234"},
        {"'type':'int32'", "{}"},
        {TIME("int64", "Timestamp"), "1.5"},
        {TIME("int64", "Timestamp"), "9223372036854775808"},
        {TIME("string", "ZonedTimestamp"), "'2020-01-02T03:04:05'"},
        {TIME("string", "IsoTimestamp"), "'2020-01-02T03:04:05+01:00'"},
        {TIME("struct", "StructuredTimestamp"), "{'year':2020,'month':13,'day':1}"},
        {TIME("struct", "StructuredDuration"), "{'years':0,'seconds':1,'nanos':-1}"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_text(read_row(cases[i][0], cases[i][1]), "snapshot s.t (a=!)");
    }
}

Test(connect_schema, a_field_that_the_connector_renamed_gets_its_name_back)
{
    expect_text(read_row("'type':'string'" FROM("CLOB", ",'__debezium.source.column.name':'A#'"), "'x'"),
                "snapshot s.t (a#=x)");
}
