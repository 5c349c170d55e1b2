#include "target/sql/dialect/type_dialect.h"

#include <stddef.h>

/* A decimal that is compared with a text would be compared as a double. */
#define AS_DECIMAL .parameter = "CAST(? AS DECIMAL({precision},{scale}))"
/* ODBC's own formats for these types lose fractions of a second, and hours from 24 on. */
#define READ_AS_TEXT .selected = "CAST({column} AS CHAR)"

/* MariaDB's JSON is a LONGTEXT. MySQL's is missing here, because it rewrites documents. */
static const SqlTypeRule RULES[] = {
    {"tinyint", STORES_INTEGER, .bits = 8},
    {"smallint", STORES_INTEGER, .bits = 16},
    {"mediumint", STORES_INTEGER, .bits = 24},
    {"int", STORES_INTEGER, .bits = 32},
    {"bigint", STORES_DECIMAL, .declared = "* unsigned*", AS_DECIMAL, READ_AS_TEXT},
    {"bigint", STORES_INTEGER, .bits = 64},
    {"bit", STORES_INTEGER, .is_unsigned = true, .selected = "CAST({column} AS SIGNED)"},
    {"decimal", STORES_DECIMAL, AS_DECIMAL},
    /* With digits in their declaration, these round. A FLOAT is printed with only 6 digits. */
    {"float", STORES_SINGLE, .declared = "float", .selected = "({column} + 0E0)"},
    {"double", STORES_DOUBLE, .declared = "double"},
    {"char", STORES_TEXT, .padding = PADDING_STRIPPED},
    {"varchar", STORES_TEXT, .padding = PADDING_NONE},
    {"*text", STORES_TEXT, .is_long = true},
    {"enum", STORES_LABEL, .length = LENGTH_UNLIMITED},
    {"uuid", STORES_UUID, .length = LENGTH_UNLIMITED, READ_AS_TEXT},
    {"binary", STORES_BYTES, .padding = PADDING_ZEROS},
    {"varbinary", STORES_BYTES, .padding = PADDING_NONE},
    {"*blob", STORES_BYTES, .is_long = true},
    {"date", STORES_DATE, READ_AS_TEXT},
    {"time", STORES_TIME, READ_AS_TEXT},
    {"datetime", STORES_TIMESTAMP, READ_AS_TEXT},
    {"timestamp", STORES_TIMESTAMP, .earliest = "1970-01-01 00:00:01", .latest = "2038-01-19 03:14:07", READ_AS_TEXT},
    {0},
};

static const SqlCharsetRule CHARSETS[] = {
    {"", 0, 0x10FFFF, NULL},
    {"utf8mb4", 0, 0x10FFFF, NULL},
    {"utf8mb3", 0, 0xFFFF, NULL},
    {"utf8", 0, 0xFFFF, NULL},
    {"utf16*", 2, 0x10FFFF, NULL},
    {"ucs2", 2, 0xFFFF, NULL},
    {"utf32", 4, 0x10FFFF, NULL},
    {"latin1", 1, 0x7F, "CP1252"},
    {"latin2", 1, 0x7F, "ISO-8859-2"},
    {"latin5", 1, 0x7F, "ISO-8859-9"},
    {"latin7", 1, 0x7F, "ISO-8859-13"},
    {"cp1250", 1, 0x7F, "CP1250"},
    {"cp1251", 1, 0x7F, "CP1251"},
    {"cp1257", 1, 0x7F, "CP1257"},
    {"koi8r", 1, 0x7F, "KOI8-R"},
    {0},
};

static const SqlCollationRule COLLATIONS[] = {
    {"", COMPARES_EXACTLY},
    {"binary", COMPARES_EXACTLY},
    {"*_nopad_bin", COMPARES_EXACTLY},
    {"utf8mb4_0900_bin", COMPARES_EXACTLY},
    {"*_bin", COMPARES_WITHOUT_PADDING},
    {0},
};

/* A row may have 65,535 bytes, and 8,126 in InnoDB's page. The rest is left for columns that are added later.
 * MariaDB stores a long column's default as SQL text, in which it fails to escape a literal such as _utf8mb4 X'5c'. */
#define SHARED_FIELDS(collation)                                                                                     \
    .created = {.boolean = "TINYINT",                                                                                \
                .integers = {"SMALLINT", "INT", "BIGINT"},                                                           \
                .decimal = "DECIMAL({precision},{scale})",                                                           \
                .real = "DOUBLE",                                                                                    \
                .date = "DATE",                                                                                      \
                .time = "TIME(6)",                                                                                   \
                .timestamp = "DATETIME(6)",                                                                          \
                .long_text = "LONGTEXT CHARACTER SET utf8mb4 COLLATE " collation,                                    \
                .long_bytes = "LONGBLOB",                                                                            \
                .text = "VARCHAR({length}) CHARACTER SET utf8mb4 COLLATE " collation,                                \
                .bytes = "VARBINARY({length})"},                                                                     \
    .rules = RULES, .charsets = CHARSETS, .collations = COLLATIONS, .unsigned_types = "* unsigned*",                 \
    .max_precision = 65, .max_scale = 30, .max_text_bytes = 16384, .max_binary_bytes = 16384, .max_key_bytes = 3072, \
    .max_row_bytes = 60000, .max_page_bytes = 6500, .count_characters = "CHAR_LENGTH", .bytes_literal = "X'{hex}'",  \
    .escaped_literal = "(CONVERT(X'{hex}' USING utf8mb4))", .real_suffix = "", .max_literal_bytes = 2000

const TypeDialect MARIADB_TYPES = {SHARED_FIELDS("utf8mb4_nopad_bin"), .long_page_bytes = 21};

const TypeDialect MYSQL_TYPES = {SHARED_FIELDS("utf8mb4_0900_bin"), .long_page_bytes = 41,
                                 .encloses_long_defaults = true};
