#include "target/sql/check/round_trip_samples.h"

#include "plan/type_oids.h"

#define LENGTH(characters) ((characters) + 4)
#define DIGITS(precision, scale) LENGTH((precision) << 16 | (scale))

const SampleType SAMPLE_TYPES[] = {
    {"boolean", OID_BOOL, -1, .texts = {"t", "f"}},
    {"smallint", OID_INT2, -1, .texts = {"0", "-32768", "32767"}},
    {"integer", OID_INT4, -1, .texts = {"0", "-2147483648", "2147483647"}},
    {"bigint", OID_INT8, -1,
     .texts = {"9007199254740992", "9007199254740993", "-9223372036854775808", "9223372036854775807"}},
    {"numeric(38,10)", OID_NUMERIC, DIGITS(38, 10),
     .texts = {"0.0000000000", "-0.0000000001", "0.5000000000", "1234567890123456789012345678.0123456789",
               "-9999999999999999999999999999.9999999999"}},
    {"numeric", OID_NUMERIC, -1,
     .texts = {"0", "1.50", "-0.000000000000000000000000000001", "99999999999999999999999999999999999",
               "0.33333333333333333333", "NaN"},
     .filler = "1000000000", .repeats = {1, 10}},
    {"real", OID_FLOAT4, -1, .texts = {"0", "0.1", "-3.4028235e+38", "1e-45"}},
    {"double precision", OID_FLOAT8, -1,
     .texts = {"0", "0.30000000000000004", "-1.7976931348623157e+308", "2.2250738585072014e-308", "5e-324",
               "9.007199254740992e+15", "Infinity", "NaN"}},
    {"text", OID_TEXT, -1, .texts = {"", " ", "a ", "'\"\\%_?{}", "one\r\ntwo\nthree\t", "añ", "€中", "😀"},
     .filler = "añ€😀", .repeats = {500, 10000}},
    {"varchar(1000)", OID_VARCHAR, LENGTH(1000), .texts = {"", " a ", "007", "añ", "€中", "😀"}, .filler = "😀",
     .repeats = {1000}},
    {"char(3)", OID_BPCHAR, LENGTH(3), .texts = {"   ", "a  ", "añb"}},
    {"uuid", OID_UUID, -1, .texts = {"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
    {"bytea", OID_BYTEA, -1, .texts = {"\\x", "\\x00", "\\x27005c80ff20"}, .filler = "00ff7f5c",
     .repeats = {600, 25000}},
    {"date", OID_DATE, -1,
     .texts = {"0001-01-01", "1582-10-04", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31", "infinity"}},
    {"time", OID_TIME, -1, .texts = {"00:00:00", "12:00:00.5", "23:59:59.999999", "24:00:00"}},
    {"timestamp", OID_TIMESTAMP, -1,
     .texts = {"0001-01-01 00:00:00", "2024-02-29 12:00:00.5", "2038-01-19 03:14:08.000001",
               "9999-12-31 23:59:59.999999", "10000-01-01 00:00:00"}},
    /* Clocks skip or repeat the last three in Europe or America. */
    {"timestamptz", OID_TIMESTAMPTZ, -1,
     .texts = {"1970-01-01 00:00:00+00", "2024-03-31 02:30:00+00", "2024-03-10 02:30:00+00",
               "2024-10-27 02:30:00.123456+00"}},
    {"interval", OID_INTERVAL, -1, .texts = {"00:00:00", "-1 years -2 mons +3 days -04:05:06.000007"}},
    {"text as a key", OID_TEXT, -1, .texts = {"ann", "Ann", "ann ", "ann  ", "añn", "ánn", "ss", "ß", "😀", "😁"},
     .filler = "k", .repeats = {700, 701}, .is_key = true},
    {"bytea as a key", OID_BYTEA, -1, .texts = {"\\x61", "\\x41", "\\x6100", "\\x6120"}, .is_key = true},
    {"bigint as a key", OID_INT8, -1, .texts = {"9007199254740992", "9007199254740993"}, .is_key = true},
    {"numeric(38,10) as a key", OID_NUMERIC, DIGITS(38, 10),
     .texts = {"1234567890123456789012345678.0123456788", "1234567890123456789012345678.0123456789"}, .is_key = true},
    {"timestamptz as a key", OID_TIMESTAMPTZ, -1, .texts = {"2024-10-27 02:30:00+00", "2024-10-27 02:30:00.000001+00"},
     .is_key = true},
    {0},
};

GPtrArray *sample_type_texts(const SampleType *type)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(type->texts) && type->texts[i] != NULL; i++) {
        g_ptr_array_add(texts, g_strdup(type->texts[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(type->repeats) && type->repeats[i] > 0; i++) {
        GString *text = g_string_new(type->oid == OID_BYTEA ? "\\x" : "");
        for (unsigned count = 0; count < type->repeats[i]; count++) {
            g_string_append(text, type->filler);
        }
        g_ptr_array_add(texts, g_string_free(text, FALSE));
    }
    if (!type->is_key) {
        g_ptr_array_add(texts, NULL);
    }
    return texts;
}
