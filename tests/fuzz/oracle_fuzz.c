/* A text, read as one of Oracle's DDL statements, and as a feed's value for each type of column. */
#include "ingest/format/oracle_ddl.h"
#include "ingest/value/convert.h"
#include "plan/type_oids.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(GPtrArray *seeds)
{
    static const char *const samples[] = {
        "alter table s.\"T\" add (a char(1) default q'[x]', constraint c check (a > 0)) modify b int; -- end",
        "alter table t exchange partition p with table s.u /* note */",
        "alter table t rename column a to b",
        "alter table t set unused (a, b) drop column c",
        "create or replace package p as end;",
        "create table t as select 'a' from u",
        "drop table t as \"BIN$a==$0\"",
        "truncate table t reuse storage",
        "flashback table t to before drop",
        "-0012.3400e+05",
        "0.30000000000000004",
        "-0044-03-15:12:00:00.123456 +01:00",
        "2025-10-26T02:30:00Z[Europe/Paris]",
        "2025-10-26 02:30:00 Europe/Paris CET",
        "-1,02:03:04.5",
        "P1Y-2M3DT4H5M-6.78S",
        "AAECAwQFBgcICQoLDA0ODw==",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_ptr_array_add(seeds, g_string_new(samples[i]));
    }
}

static void convert_to_each_type(Pb__FeedFormat format, FeedType from, Value text)
{
    static const uint32_t types[] = {OID_INT8,      OID_NUMERIC,     OID_FLOAT4,   OID_FLOAT8, OID_DATE, OID_VARCHAR,
                                     OID_TIMESTAMP, OID_TIMESTAMPTZ, OID_INTERVAL, OID_BYTEA,  OID_UUID};
    g_autoptr(GString) scratch = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        const Pb__Column to = {.type = "type", .base_type_oid = types[i], .base_typmod = text.length % 2 ? -1 : 6};
        g_autoptr(GError) error = NULL;
        Value value = text;

        if (value_convert(&(ValueConversion){format, &(FeedColumn){.type = from}, &to, false}, &value, scratch,
                          &error)) {
            g_assert_true(from != FEED_UNTYPED || memchr(value.text, '\0', value.length) == NULL);
        } else {
            g_assert_true(error_is(error, ERROR_CONFLICT) || error_is(error, ERROR_PROBLEM));
        }
    }
}

void fuzz_one(Cursor input)
{
    const Value text = {(const char *)input.at, (uint32_t)cursor_left(&input), VALUE_TEXT};
    g_autoptr(OracleDdl) ddl = oracle_ddl_read(text.text, text.length);

    g_assert_true(ddl->kind == ORACLE_DDL_OTHER || ddl->kind == ORACLE_DDL_HARMLESS || ddl->table != NULL);
    convert_to_each_type(PB__FEED_FORMAT__OPENLOGREPLICATOR, FEED_UNTYPED, text);
    convert_to_each_type(PB__FEED_FORMAT__GOLDENGATE, FEED_UNTYPED, text);
    convert_to_each_type(PB__FEED_FORMAT__DEBEZIUM, FEED_UNTYPED, text);
    convert_to_each_type(PB__FEED_FORMAT__DEBEZIUM, FEED_TIMESTAMP, text);
}
