#include "target/sql/dialect/type_dialect.h"

#include <stddef.h>

#define TO_TIMESTAMP "TO_TIMESTAMP(?, 'YYYY-MM-DD HH24:MI:SS.FF')"
/* Without the S, a year BC would read as the same year AD. */
#define TIMESTAMP_MASK "'SYYYY-MM-DD HH24:MI:SS.FF9'"

/* Integers also travel as text, because Oracle's ODBC driver has no BIGINT. FLOAT is missing, because it rounds. */
static const SqlTypeRule RULES[] = {
    {"number", STORES_DECIMAL, .parameter = "TO_NUMBER(?)", .selected = "TO_CHAR({column}, 'TM9')"},
    {"binary_float", STORES_SINGLE, .selected = "TO_BINARY_DOUBLE({column})"},
    {"binary_double", STORES_DOUBLE, .selected = NULL},
    {"char", STORES_TEXT, .padding = PADDING_SPACES},
    {"nchar", STORES_TEXT, .padding = PADDING_SPACES, .length = LENGTH_UTF16},
    {"varchar2", STORES_TEXT, .padding = PADDING_NONE},
    {"nvarchar2", STORES_TEXT, .length = LENGTH_UTF16},
    {"*clob", STORES_TEXT, .length = LENGTH_UNLIMITED, .is_long = true, .is_large_object = true},
    {"raw", STORES_BYTES, .padding = PADDING_NONE},
    {"blob", STORES_BYTES, .length = LENGTH_UNLIMITED, .is_long = true, .is_large_object = true},
    {"date", STORES_TIMESTAMP, .parameter = "TO_DATE(?, 'YYYY-MM-DD HH24:MI:SS')",
     .selected = "TO_CHAR({column}, 'SYYYY-MM-DD HH24:MI:SS')"},
    {"timestamp", STORES_TIMESTAMP, .parameter = TO_TIMESTAMP, .selected = "TO_CHAR({column}, " TIMESTAMP_MASK ")"},
    {"timestamp with*time zone", STORES_INSTANT, .parameter = "FROM_TZ(" TO_TIMESTAMP ", '+00:00')",
     .selected = "TO_CHAR(SYS_EXTRACT_UTC({column}), " TIMESTAMP_MASK ")"},
    {0},
};

/* Oracle stores a character that the set lacks as a question mark, without an error. */
static const SqlCharsetRule CHARSETS[] = {
    {"al32utf8", 0, 0x10FFFF, NULL},
    {"utf8", 0, 0xFFFF, NULL},
    {"we8mswin1252", 1, 0x7F, "CP1252"},
    {"ee8mswin1250", 1, 0x7F, "CP1250"},
    {"cl8mswin1251", 1, 0x7F, "CP1251"},
    {"we8iso8859p1", 1, 0x7F, "ISO-8859-1"},
    {"ee8iso8859p2", 1, 0x7F, "ISO-8859-2"},
    {"we8iso8859p15", 1, 0x7F, "ISO-8859-15"},
    {0},
};

/* The session sets NLS_COMP to BINARY. */
static const SqlCollationRule COLLATIONS[] = {
    {"", COMPARES_EXACTLY},
    {"binary", COMPARES_EXACTLY},
    {"using_nls_comp", COMPARES_EXACTLY},
    {0},
};

const TypeDialect ORACLE_TYPES = {
    .created = {.boolean = "NUMBER(1)",
                .integers = {"NUMBER(5)", "NUMBER(10)", "NUMBER(19)"},
                .decimal = "NUMBER({precision},{scale})",
                .any_decimal = "NUMBER",
                .real = "BINARY_DOUBLE",
                .date = "DATE",
                .timestamp = "TIMESTAMP(6)",
                .long_text = "CLOB",
                .long_bytes = "BLOB",
                .text = "VARCHAR2({length} CHAR)",
                .text_of_bytes = "VARCHAR2({length} BYTE)",
                .bytes = "RAW({length})"},
    .rules = RULES,
    .charsets = CHARSETS,
    .collations = COLLATIONS,
    .max_precision = 38,
    .max_scale = 38,
    .max_exponent = 126,
    .max_text_bytes = 4000,
    .max_binary_bytes = 2000,
    /* With blocks of 8 kB the limit is 6,398, which includes some bytes for each column and the row's ID. */
    .max_key_bytes = 6300,
    .stores_empty_as_null = true,
    .has_calendar_gap = true,
    .count_characters = "LENGTH",
    .bytes_literal = "HEXTORAW('{hex}')",
    .real_suffix = "D",
    .max_literal_bytes = 1000,
};
