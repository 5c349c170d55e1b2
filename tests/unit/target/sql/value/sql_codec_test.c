#include "tests/unit/target/sql/value/columns.h"

/* The rows of these tables leave out what does not matter to them. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define LITE &SQLITE_DIALECT
#define MARIA &MARIADB_DIALECT
#define ORA &ORACLE_DIALECT

/* One column on both sides. */
typedef struct {
    const Dialect *dialect;
    PgType source;
    const char *declared; /* NULL for the type that a spoke creates */
    const char *charset;  /* NULL for one that has all characters */
    const char *collation;
    const char *encoding;
    int64_t max_bytes; /* 0 to take it from `declared` */
    bool is_key;
    bool not_null;
    bool empty_as_null;
} ColumnPair;

typedef struct {
    Pb__Table *table;
    SqlCodec *codec; /* NULL if the column is refused */
    GStringChunk *scratch;
} Subject;

static void subject_clear(Subject *subject)
{
    sql_codec_free(subject->codec);
    message_free(subject->table);
    g_string_chunk_free(subject->scratch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static Subject subject_of(const ColumnPair *pair)
{
    Subject subject = {table_of_types(&pair->source, 1, pair->is_key), NULL, g_string_chunk_new(64)};
    g_auto(GStrv) chosen = sql_types_choose(pair->dialect, subject.table);
    g_autofree char *declared = g_strdup(pair->declared != NULL ? pair->declared : chosen[0]);
    g_autofree char *name = NULL;
    SqlColumnInfo column = sql_types_describe(declared, &name);

    if (g_str_has_suffix(declared, "TIME ZONE")) {
        column.type = "timestamp with time zone";
    }
    column.charset = pair->charset != NULL ? (char *)pair->charset : pair->dialect == ORA ? "AL32UTF8" : "utf8mb4";
    column.collation = pair->collation != NULL ? (char *)pair->collation : "";
    column.max_bytes = pair->max_bytes > 0 ? pair->max_bytes : column.max_bytes;
    column.not_null = pair->not_null;
    message_take_text(&subject.table->encoding, g_strdup(pair->encoding != NULL ? pair->encoding : "UTF8"));
    subject.codec =
        sql_codec_new(&(SqlCodecRequest){pair->dialect, subject.table, 0, &column, "c", pair->empty_as_null}, NULL);
    return subject;
}

/* 1, 1.5r, 'text', x00ff or NULL. */
static char *shown(const SqlValue *value)
{
    GString *text = g_string_new(value->kind == SQL_VALUE_NULL ? "NULL" : value->kind == SQL_VALUE_BYTES ? "x" : "");

    if (value->kind == SQL_VALUE_INTEGER) {
        g_string_printf(text, "%" G_GINT64_FORMAT, value->integer);
    } else if (value->kind == SQL_VALUE_REAL) {
        g_string_printf(text, "%.15gr", value->real);
    } else if (value->kind == SQL_VALUE_TEXT) {
        g_string_printf(text, "'%.*s'", (int)value->length, value->bytes);
    }
    for (uint32_t i = 0; value->kind == SQL_VALUE_BYTES && i < value->length; i++) {
        g_string_append_printf(text, "%02x", (unsigned char)value->bytes[i]);
    }
    return g_string_free(text, FALSE);
}

typedef struct {
    ColumnPair pair;
    const char *text;
    const char *outcome; /* as shown(), or else ! and the SQLSTATE */
    const char *decoded; /* if that is not `text` */
} EncodingCase;

static void check_encodings(const EncodingCase *cases, size_t count)
{
    for (const EncodingCase *each = cases; each < cases + count; each++) {
        g_auto(Subject) subject = subject_of(&each->pair);
        const Value value = text_value(each->text);
        const Value wanted = text_value(each->decoded != NULL ? each->decoded : each->text);
        g_autoptr(GError) error = NULL;
        const char *sqlstate = NULL;
        SqlValue encoded;
        Value decoded;

        cr_assert_not_null(subject.codec, "case %td", each - cases);
        const bool ok = sql_codec_encode(subject.codec, &value, &encoded, subject.scratch, &sqlstate, &error);
        g_autofree char *outcome = ok ? shown(&encoded) : g_strconcat("!", sqlstate, NULL);
        cr_expect_str_eq(outcome, each->outcome, "case %td gives %s, not %s", each - cases, outcome, each->outcome);
        cr_expect(ok || error_is(error, ERROR_CONFLICT));
        if (ok && encoded.kind != SQL_VALUE_NULL) {
            cr_assert(sql_codec_decode(subject.codec, &encoded, &decoded, subject.scratch), "case %td", each - cases);
            cr_expect(value_equal(&decoded, &wanted), "case %td is decoded as %.*s", each - cases, (int)decoded.length,
                      decoded.text);
        }
    }
}

Test(sql_codec, integers_must_be_in_the_range_of_the_column)
{
    static const EncodingCase cases[] = {
        {{LITE, PLAIN(BOOL)}, "t", "1"},
        {{ORA, PLAIN(BOOL)}, "f", "'0'"},
        {{MARIA, PLAIN(BOOL), "bit(1)"}, "t", "1"},
        {{MARIA, PLAIN(BOOL), "char(1)"}, "t", "'1'"},
        {{LITE, PLAIN(INT8)}, "-9223372036854775808", "-9223372036854775808"},
        {{MARIA, PLAIN(INT8)}, "9223372036854775807", "9223372036854775807"},
        {{ORA, PLAIN(INT8)}, "-9223372036854775808", "'-9223372036854775808'"},
        {{MARIA, PLAIN(INT8), "tinyint(4)"}, "-128", "-128"},
        {{MARIA, PLAIN(INT8), "tinyint(4)"}, "128", "!22003"},
        {{MARIA, PLAIN(INT8), "int(10) unsigned"}, "4294967295", "4294967295"},
        {{MARIA, PLAIN(INT8), "int(10) unsigned"}, "4294967296", "!22003"},
        {{MARIA, PLAIN(INT8), "int(10) unsigned"}, "-1", "!22003"},
        {{MARIA, PLAIN(INT8), "bigint(20) unsigned"}, "-1", "!22003"},
        {{MARIA, PLAIN(INT4), "bit(3)"}, "7", "7"},
        {{MARIA, PLAIN(INT4), "bit(3)"}, "8", "!22003"},
        {{LITE, PLAIN(NUMERIC), "INTEGER"}, "9223372036854775808", "!22003"},
        {{LITE, PLAIN(NUMERIC), "INTEGER"}, "18446744073709551617", "!22003"},
        {{LITE, NUMERIC(5, 2), "INTEGER"}, "12.00", "12"},
        {{LITE, NUMERIC(5, 2), "INTEGER"}, "12.50", "!22003"},
        {{LITE, PLAIN(INT4), "INTEGER", .not_null = true}, NULL, "!23502"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, decimals_are_never_rounded)
{
    static const EncodingCase cases[] = {
        {{LITE, PLAIN(NUMERIC)}, "1.50", "'1.50'"},
        {{LITE, PLAIN(NUMERIC)}, "NaN", "'NaN'"},
        {{MARIA, PLAIN(NUMERIC)}, "NaN", "!22003"},
        {{ORA, PLAIN(NUMERIC)}, "-Infinity", "!22003"},
        {{MARIA, PLAIN(NUMERIC)}, "1.50", "'1.5'", "1.5"},
        {{MARIA, NUMERIC(5, 2)}, "0.00", "'0'"},
        {{MARIA, NUMERIC(5, 2)}, "-100.00", "'-100'"},
        {{MARIA, NUMERIC(2, -3)}, "12000", "'12000'"},
        {{MARIA, NUMERIC(2, 5)}, "0.00012", "'0.00012'"},
        {{MARIA, PLAIN(NUMERIC)}, "0.0000000000000000000000000000001", "!22003"},
        {{MARIA, PLAIN(NUMERIC)}, "100000000000000000000000000000000000", "!22003"},
        {{MARIA, PLAIN(NUMERIC), "decimal(4,2)"}, "99.99", "'99.99'"},
        {{MARIA, PLAIN(NUMERIC), "decimal(4,2)"}, "100", "!22003"},
        {{MARIA, PLAIN(NUMERIC), "decimal(4,2)"}, "0.001", "!22003"},
        {{MARIA, PLAIN(NUMERIC), "decimal(4,2) unsigned"}, "-0.01", "!22003"},
        {{ORA, PLAIN(INT4), "NUMBER(3,-1)"}, "9990", "'9990'"},
        {{ORA, PLAIN(INT4), "NUMBER(3,-1)"}, "15", "!22003"},
        {{ORA, PLAIN(NUMERIC)},
         "1234567890123456789012345678901234567800",
         "'1234567890123456789012345678901234567800'"},
        {{ORA, PLAIN(NUMERIC)}, "1.23456789012345678901234567890123456789", "!22003"},
        {{LITE, NUMERIC(15, 2), "DECIMAL(15,2)"}, "9999999999999.99", "9999999999999.99r"},
        {{LITE, NUMERIC(15, 2), "REAL"}, "0.10", "0.1r"},
        {{LITE, NUMERIC(30, 0), "NUMERIC"}, "9223372036854775807", "9223372036854775807"},
        {{LITE, NUMERIC(30, 0), "NUMERIC"}, "9223372036854775808", "!22003"},
        {{LITE, PLAIN(NUMERIC), ""}, "1.50", "'1.50'"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, floats_are_read_from_their_text)
{
    static const EncodingCase cases[] = {
        {{MARIA, PLAIN(FLOAT4)}, "0.1", "0.1r"},
        {{MARIA, PLAIN(FLOAT4)}, "1e+06", "1000000r"},
        {{MARIA, PLAIN(FLOAT4), "float"}, "0.1", "0.100000001490116r"},
        {{MARIA, PLAIN(FLOAT4), "float"}, "1e-45", "1.40129846432482e-45r"},
        {{MARIA, PLAIN(FLOAT8)}, "0.30000000000000004", "0.3r"},
        {{MARIA, PLAIN(FLOAT8)}, "100000000000000", "100000000000000r"},
        {{MARIA, PLAIN(FLOAT8)}, "1.5e-05", "1.5e-05r"},
        {{MARIA, PLAIN(FLOAT8)}, "5e-324", "4.94065645841247e-324r"},
        {{MARIA, PLAIN(FLOAT8)}, "-0", "0r", "0"},
        {{LITE, PLAIN(FLOAT8)}, "-Infinity", "-infr"},
        {{LITE, PLAIN(FLOAT8)}, "NaN", "!22003"},
        {{MARIA, PLAIN(FLOAT8)}, "Infinity", "!22003"},
        {{ORA, PLAIN(FLOAT8)}, "NaN", "!22003"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, dates_and_times_must_be_in_the_range_of_the_column)
{
    static const EncodingCase cases[] = {
        {{LITE, PLAIN(TIMESTAMPTZ)}, "2027-01-31 08:15:00.5+00", "'2027-01-31 08:15:00.5'"},
        {{LITE, PLAIN(TIMESTAMPTZ)}, "0044-03-15 12:00:00+00 BC", "'0044-03-15 12:00:00 BC'"},
        {{LITE, PLAIN(TIMESTAMPTZ)}, "-infinity", "'-infinity'"},
        {{LITE, PLAIN(TIMESTAMPTZ)}, "2027-01-31 08:15:00+01", "!22018"},
        {{LITE, PLAIN(DATE), "DATE"}, "2027-01-31", "'2027-01-31'"},
        {{MARIA, PLAIN(DATE)}, "0001-01-01", "'0001-01-01'"},
        {{MARIA, PLAIN(DATE)}, "10000-01-01", "!22008"},
        {{MARIA, PLAIN(DATE)}, "0044-03-15 BC", "!22008"},
        {{MARIA, PLAIN(DATE)}, "infinity", "!22008"},
        {{MARIA, PLAIN(TIME)}, "24:00:00", "'24:00:00'"},
        {{MARIA, PLAIN(TIME), "time"}, "08:15:00.5", "!22008"},
        {{MARIA, PLAIN(TIMESTAMP)}, "9999-12-31 23:59:59.999999", "'9999-12-31 23:59:59.999999'"},
        {{MARIA, PLAIN(TIMESTAMP)}, "0044-03-15 12:00:00.5 BC", "!22008"},
        {{MARIA, PLAIN(TIMESTAMP), "datetime(3)"}, "2027-01-31 08:15:00.123", "'2027-01-31 08:15:00.123'"},
        {{MARIA, PLAIN(TIMESTAMP), "datetime(3)"}, "2027-01-31 08:15:00.1234", "!22008"},
        {{MARIA, PLAIN(TIMESTAMPTZ), "timestamp(6)"}, "1970-01-01 00:00:00.5+00", "!22008"},
        {{MARIA, PLAIN(TIMESTAMPTZ), "timestamp(6)"}, "2038-01-19 03:14:07.5+00", "'2038-01-19 03:14:07.5'"},
        {{MARIA, PLAIN(TIMESTAMPTZ), "timestamp(6)"}, "2038-01-19 03:14:08+00", "!22008"},
        {{MARIA, PLAIN(DATE), "timestamp"}, "1970-01-01", "!22008"},
        {{ORA, PLAIN(DATE)}, "1582-10-04", "'1582-10-04'"},
        {{ORA, PLAIN(DATE)}, "1582-10-05", "!22008"},
        {{ORA, PLAIN(TIMESTAMP)}, "1582-10-14 23:59:59", "!22008"},
        {{ORA, PLAIN(TIMESTAMP), "DATE"}, "2027-01-31 08:15:00.1", "!22008"},
        {{ORA, PLAIN(TIME)}, "24:00:00", "'24:00:00'"},
        {{ORA, PLAIN(TIMESTAMPTZ), "TIMESTAMP(6) WITH TIME ZONE"}, "2027-01-31 08:15:00+00", "'2027-01-31 08:15:00'"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, texts_keep_their_length_and_their_spaces)
{
    static const EncodingCase cases[] = {
        {{LITE, PLAIN(TEXT), "VARCHAR(1)"}, "longer", "'longer'"},
        {{MARIA, PLAIN(TEXT), "varchar(2)"}, "😀é", "'😀é'"},
        {{MARIA, PLAIN(TEXT), "varchar(2)"}, "ab ", "!22001"},
        {{MARIA, PLAIN(TEXT), "tinytext", .max_bytes = 3}, "éé", "!22001"},
        {{MARIA, PLAIN(TEXT), "tinytext", "latin1", .max_bytes = 3}, "ééé", "'ééé'"},
        {{MARIA, PLAIN(TEXT), "char(3)"}, "a", "'a'"},
        {{MARIA, PLAIN(TEXT), "char(3)"}, "a ", "!22026"},
        {{MARIA, BPCHAR(3), "char(3)"}, "é  ", "'é'"},
        {{MARIA, BPCHAR(3)}, "a  ", "'a  '"},
        {{ORA, PLAIN(TEXT), "CHAR(3 CHAR)"}, "ab", "!22026"},
        {{ORA, PLAIN(TEXT), "CHAR(3 CHAR)"}, "éb ", "'éb '"},
        {{ORA, BPCHAR(2), "CHAR(4 BYTE)"}, "é ", "'é  '"},
        {{ORA, BPCHAR(2), "CHAR(4 CHAR)"}, "é ", "'é   '"},
        {{ORA, PLAIN(TEXT), "VARCHAR2(3 BYTE)"}, "éé", "!22001"},
        {{ORA, PLAIN(TEXT), "NVARCHAR2(2)"}, "😀", "'😀'"},
        {{ORA, PLAIN(TEXT), "NVARCHAR2(2)"}, "😀a", "!22001"},
        {{ORA, PLAIN(TEXT)}, "", "!2200F"},
        {{ORA, PLAIN(TEXT), .empty_as_null = true}, "", "NULL"},
        {{ORA, PLAIN(TEXT), .empty_as_null = true, .not_null = true}, "", "!2200F"},
        {{MARIA, PLAIN(TEXT), .empty_as_null = true}, "", "''"},
        {{MARIA, PLAIN(TEXT), "enum('a','it''s','c:\\\\',',')"}, "it's", "'it's'"},
        {{MARIA, PLAIN(TEXT), "enum('a','it''s','c:\\\\',',')"}, "c:\\", "'c:\\'"},
        {{MARIA, PLAIN(TEXT), "enum('a','b')"}, "A", "!22000"},
        {{MARIA, PLAIN(TEXT), "enum('a','b')"}, "1", "!22000"},
        {{MARIA, PLAIN(TEXT), "enum('a','b')"}, ",", "!22000"},
        {{LITE, JSON, "JSON"}, "[1.0]", "'[1.0]'"},
        {{LITE, JSON, "JSON"}, " -1.0e3\n", "!22000"},
        {{LITE, PLAIN(TEXT), "STRING"}, "007", "!22000"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, characters_must_exist_on_both_sides)
{
    static const EncodingCase cases[] = {
        {{MARIA, PLAIN(TEXT), "text", "latin1"}, "€é", "'€é'"},
        {{MARIA, PLAIN(TEXT), "text", "latin1"}, "ł", "!22P05"},
        {{MARIA, PLAIN(TEXT), "text", "utf8mb3"}, "ł€", "'ł€'"},
        {{MARIA, PLAIN(TEXT), "text", "utf8mb3"}, "😀", "!22P05"},
        {{ORA, PLAIN(TEXT), "CLOB", "WE8ISO8859P1"}, "€", "!22P05"},
        {{ORA, PLAIN(TEXT), "CLOB", "JA16SJIS"}, "é", "!22P05"},
        {{LITE, PLAIN(TEXT), .encoding = "LATIN1"}, "caf\xe9", "'café'"},
        {{LITE, PLAIN(TEXT), .encoding = "WIN1252"}, "\x81", "!22021"},
        {{LITE, PLAIN(TEXT), .encoding = "WIN1258"}, "a\xec", "'a\xcc\x81'"},
        {{LITE, PLAIN(TEXT), .encoding = "EUC_JP"}, "a\xa4\xa2", "'aあ'"},
        {{LITE, PLAIN(TEXT), .encoding = "SQL_ASCII"}, "café", "'café'"},
        {{LITE, PLAIN(TEXT), .encoding = "SQL_ASCII"}, "a long caf\xe9", "!22021"},
        {{LITE, PLAIN(TEXT), .encoding = "MULE_INTERNAL"}, "\x81\xe9", "!22021"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, bytes_keep_their_length)
{
    static const EncodingCase cases[] = {
        {{LITE, PLAIN(BYTEA)}, "\\x0123456789abcdef", "x0123456789abcdef"},
        {{MARIA, PLAIN(BYTEA)}, "\\x", "x"},
        {{ORA, PLAIN(BYTEA)}, "\\x", "!2200F"},
        {{ORA, PLAIN(BYTEA), "RAW(1)"}, "\\x0000", "!22001"},
        {{MARIA, PLAIN(BYTEA), "binary(2)"}, "\\x0000", "x0000"},
        {{MARIA, PLAIN(BYTEA), "binary(2)"}, "\\x00", "!22026"},
        {{MARIA, PLAIN(TEXT), "varbinary(2)"}, "é", "xc3a9"},
        {{MARIA, PLAIN(TEXT), "varbinary(2)"}, "éa", "!22001"},
    };

    check_encodings(cases, G_N_ELEMENTS(cases));
}

Test(sql_codec, a_column_is_exact_or_narrower_or_merges_or_is_refused)
{
    static const struct {
        ColumnPair pair;
        const char *fit;
    } cases[] = {
        {{LITE, NUMERIC(16, 2), "DECIMAL(16,2)"}, "refused"},
        {{LITE, PLAIN(NUMERIC), "NUMERIC"}, "refused"},
        {{LITE, PLAIN(INT8), "REAL"}, "refused"},
        {{LITE, PLAIN(TEXT), "INTEGER"}, "refused"},
        {{LITE, PLAIN(FLOAT8), "FLOATING POINT"}, "refused"},
        {{LITE, PLAIN(BYTEA), "TEXT"}, "refused"},
        {{MARIA, PLAIN(FLOAT8), "float"}, "refused"},
        {{MARIA, PLAIN(FLOAT8), "double(10,2)"}, "refused"},
        {{MARIA, PLAIN(FLOAT8), "decimal(65,30)"}, "refused"},
        {{MARIA, PLAIN(TIMESTAMP), "date"}, "refused"},
        {{MARIA, PLAIN(TEXT), "set('a')"}, "refused"},
        {{MARIA, PLAIN(INT4), "year(4)"}, "refused"},
        {{MARIA, PLAIN(UUID), "binary(16)"}, "refused"},
        {{&MYSQL_DIALECT, JSON, "json"}, "refused"},
        {{ORA, PLAIN(FLOAT8), "FLOAT(126)"}, "refused"},
        {{ORA, PLAIN(TIMESTAMP), "TIMESTAMP(6) WITH TIME ZONE"}, "refused"},
        {{MARIA, PLAIN(INT4), "bigint(20)"}, "exact"},
        {{MARIA, PLAIN(INT4), "int(10) unsigned"}, "narrower"},
        {{MARIA, NUMERIC(9, 0), "int(11)"}, "exact"},
        {{MARIA, NUMERIC(10, 0), "int(11)"}, "narrower"},
        {{MARIA, NUMERIC(10, 2), "decimal(10,3)"}, "narrower"},
        {{MARIA, PLAIN(TIMESTAMP), "datetime"}, "narrower"},
        {{MARIA, {OID_TIMESTAMP, 0}, "datetime"}, "exact"},
        {{MARIA, PLAIN(TEXT), "varchar(700)", .is_key = true}, "narrower"},
        {{MARIA, VARCHAR(5), "varchar(5)", "latin1"}, "narrower"},
        {{MARIA, VARCHAR(5), "varchar(5)", .collation = "utf8mb4_nopad_bin"}, "exact"},
        {{MARIA, VARCHAR(5), "varchar(5)", .collation = "utf8mb4_bin"}, "merges"},
        {{MARIA, VARCHAR(5), "varchar(5)", .collation = "utf8mb4_general_nopad_ci"}, "merges"},
        {{MARIA, BPCHAR(5), "char(5)", .collation = "utf8mb4_bin"}, "exact"},
        {{MARIA, PLAIN(UUID), "char(36)", "ascii", "ascii_general_ci"}, "exact"},
        {{LITE, PLAIN(TEXT), "TEXT", .collation = "NOCASE"}, "merges"},
        {{LITE, PLAIN(TEXT), "TEXT", .collation = "RTRIM"}, "merges"},
        {{ORA, PLAIN(TEXT), "CLOB", .collation = "BINARY_CI"}, "merges"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Subject) subject = subject_of(&cases[i].pair);
        const SqlCodec *codec = subject.codec;
        const char *fit = codec == NULL          ? "refused"
                          : codec->merges_values ? "merges"
                          : codec->is_narrower   ? "narrower"
                                                 : "exact";
        cr_expect_str_eq(fit, cases[i].fit, "case %zu is %s", i, fit);
    }
}

Test(sql_codec, a_created_column_is_never_narrower)
{
    static const PgType types[] = {
        PLAIN(BOOL),    PLAIN(INT2),   PLAIN(INT4), PLAIN(INT8),        PLAIN(NUMERIC), NUMERIC(90, 40), NUMERIC(3, -2),
        NUMERIC(2, 35), PLAIN(FLOAT4), PLAIN(TEXT), VARCHAR(1000),      VARCHAR(5000),  BPCHAR(3),       PLAIN(UUID),
        PLAIN(BYTEA),   PLAIN(DATE),   PLAIN(TIME), PLAIN(TIMESTAMPTZ), PLAIN(INET),    PLAIN(INTERVAL), JSON};
    const Dialect *dialects[] = {LITE, MARIA, &MYSQL_DIALECT, ORA};

    for (size_t i = 0; i < G_N_ELEMENTS(types) * G_N_ELEMENTS(dialects) * 2; i++) {
        g_auto(Subject) subject = subject_of(&(ColumnPair){dialects[i % 4], types[i / 8], .is_key = i / 4 % 2});
        cr_expect(subject.codec != NULL && !subject.codec->is_narrower, "type %zu on %s", i / 8,
                  dialects[i % 4]->product);
    }
}

Test(sql_codec, what_a_database_prints_gets_the_normal_form)
{
    static const struct {
        ColumnPair pair;
        const char *read;
        const char *normal;
        bool is_from_source;
    } cases[] = {
        {{MARIA, NUMERIC(5, 2)}, "001.50", "'1.5'", true},
        {{MARIA, NUMERIC(5, 2)}, "-0.00", "'0'", true},
        {{ORA, PLAIN(NUMERIC)}, "-.5", "'-0.5'", true},
        {{ORA, PLAIN(NUMERIC)}, "1.25E+04", "'12500'", true},
        {{ORA, PLAIN(NUMERIC)}, "1.25E-03", "'0.00125'", true},
        {{ORA, PLAIN(NUMERIC)}, "~", "'~'", false},
        {{ORA, PLAIN(BOOL)}, "2", "'2'", false},
        {{ORA, PLAIN(DATE)}, " 2027-01-30 00:00:00", "'2027-01-30'", true},
        {{ORA, PLAIN(DATE)}, " 2027-01-30 00:00:01", "'2027-01-30 00:00:01'", false},
        {{ORA, PLAIN(DATE)}, "-2027-01-30 00:00:00", "'-2027-01-30 00:00:00'", false},
        {{ORA, PLAIN(TIMESTAMP)}, " 2027-01-30 08:15:00.000000000", "'2027-01-30 08:15:00'", true},
        {{MARIA, PLAIN(TIME)}, "08:15:00.010000", "'08:15:00.01'", true},
        {{LITE, PLAIN(INT4)}, "1", "'1'", false},
        {{LITE, PLAIN(BOOL), "TEXT"}, "t", "'t'", false},
        {{LITE, PLAIN(BYTEA)}, "\\x00", "'\\x00'", false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Subject) subject = subject_of(&cases[i].pair);
        SqlValue value = sql_text(cases[i].read);
        Value decoded;

        sql_codec_normalize(subject.codec, &value, subject.scratch);
        g_autofree char *normal = shown(&value);
        cr_expect_str_eq(normal, cases[i].normal, "case %zu gives %s", i, normal);
        cr_expect_eq(sql_codec_decode(subject.codec, &value, &decoded, subject.scratch), cases[i].is_from_source,
                     "case %zu", i);
    }
}

Test(sql_codec, an_error_shows_the_value_only_where_it_can_be_left_out)
{
    g_auto(Subject) subject = subject_of(&(ColumnPair){MARIA, PLAIN(TEXT), "varchar(3)"});
    const Value value = text_value("secret");
    g_autoptr(GError) error = NULL;
    const char *sqlstate = NULL;
    SqlValue encoded;

    cr_assert_not(sql_codec_encode(subject.codec, &value, &encoded, subject.scratch, &sqlstate, &error));
    cr_assert_str_eq(
        error->message,
        "SQLSTATE 22001: the column c0 is varchar(3) on the target, and cannot hold so long a value ('secret')");
    const char *public = error_public(error);
    cr_assert_null(strstr(public, "secret"));
}

static void append_digits(GRand *random, GString *text, int count)
{
    for (int i = 0; i < count; i++) {
        g_string_append_c(text, g_rand_boolean(random) ? '0' : (char)g_rand_int_range(random, '0', '9' + 1));
    }
}

/* A value of numeric(15, 4), as PostgreSQL prints it. */
static void random_decimal(GRand *random, GString *text)
{
    const int whole = g_rand_int_range(random, 0, 12);

    g_string_printf(text, "%s%d", whole > 0 && g_rand_boolean(random) ? "-" : "",
                    whole > 0 ? g_rand_int_range(random, 1, 10) : 0);
    append_digits(random, text, whole - 1);
    append_digits(random, g_string_append_c(text, '.'), 4);
}

static void random_text(GRand *random, GString *text)
{
    static const char *const pieces[] = {"a", "B", " ", "é", "€", "😀", "1", ".", "\\", "'"};

    g_string_truncate(text, 0);
    for (int i = g_rand_int_range(random, 0, 8); i > 0; i--) {
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    }
}

static void random_timestamp(GRand *random, GString *text)
{
    g_string_printf(text, "%04d-10-%02d 23:59:00", g_rand_int_range(random, 1, 12000), g_rand_int_range(random, 1, 32));
    if (g_rand_boolean(random)) {
        append_digits(random, g_string_append_c(text, '.'), g_rand_int_range(random, 0, 6));
        g_string_append_c(text, '7');
    }
    g_string_append(text, g_rand_int_range(random, 0, 9) == 0 ? "+00 BC" : "+00");
}

Test(sql_codec, a_random_value_is_refused_or_comes_back_unchanged)
{
    static const struct {
        ColumnPair pair;
        void (*make)(GRand *random, GString *text);
    } cases[] = {
        {{LITE, NUMERIC(15, 4), "DECIMAL"}, random_decimal},
        {{LITE, NUMERIC(15, 4), "INTEGER"}, random_decimal},
        {{MARIA, NUMERIC(15, 4), "decimal(8,2)"}, random_decimal},
        {{ORA, NUMERIC(15, 4), "NUMBER"}, random_decimal},
        {{LITE, PLAIN(TEXT), "STRING"}, random_text},
        {{MARIA, PLAIN(TEXT), "char(4)", "latin1"}, random_text},
        {{MARIA, PLAIN(TEXT), "varbinary(9)"}, random_text},
        {{ORA, PLAIN(TEXT), "NCHAR(4)"}, random_text},
        {{LITE, PLAIN(TIMESTAMPTZ)}, random_timestamp},
        {{MARIA, PLAIN(TIMESTAMPTZ), "datetime(3)"}, random_timestamp},
        {{ORA, PLAIN(TIMESTAMPTZ)}, random_timestamp},
    };
    const char *variable = g_getenv("TRAILHUB_TEST_SEED");
    const guint32 seed = variable != NULL ? (guint32)g_ascii_strtoull(variable, NULL, 10) : 1;
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Subject) subject = subject_of(&cases[i].pair);
        int accepted = 0;

        for (int round = 0; round < 2000; round++) {
            cases[i].make(random, text);
            const Value value = text_value(text->str);
            const char *sqlstate = NULL;
            SqlValue encoded;
            Value decoded;

            if (sql_codec_encode(subject.codec, &value, &encoded, subject.scratch, &sqlstate, NULL)) {
                SqlValue normal = encoded;
                sql_codec_normalize(subject.codec, &normal, subject.scratch);
                accepted++;
                if (!sql_codec_equal(&normal, &encoded) ||
                    !sql_codec_decode(subject.codec, &normal, &decoded, subject.scratch) ||
                    !value_equal(&decoded, &value)) {
                    cr_assert_fail("case %zu changes %s with seed %u", i, text->str, seed);
                }
            }
        }
        cr_expect_gt(accepted, 50, "case %zu", i);
    }
}
