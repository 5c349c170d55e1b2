#include "target/sql/dialect/type_dialect.h"

#include <stddef.h>

/* SQLite's rules for a column's affinity, in its order. It enforces no length. */
static const SqlTypeRule RULES[] = {
    {"*", STORES_INTEGER, .declared = "*int*", .bits = 64},
    {"*", STORES_TEXT, .declared = "*char*", .length = LENGTH_UNLIMITED},
    {"*", STORES_TEXT, .declared = "*clob*", .length = LENGTH_UNLIMITED},
    {"*", STORES_TEXT, .declared = "*text*", .length = LENGTH_UNLIMITED},
    {"*", STORES_ANY, .declared = "*blob*", .bits = 64, .length = LENGTH_UNLIMITED},
    {"*", STORES_ANY, .declared = "", .bits = 64, .length = LENGTH_UNLIMITED},
    {"*", STORES_DOUBLE, .declared = "*real*"},
    {"*", STORES_DOUBLE, .declared = "*floa*"},
    {"*", STORES_DOUBLE, .declared = "*doub*"},
    {"*", STORES_NUMBER_OR_TEXT, .bits = 64, .length = LENGTH_UNLIMITED},
    {0},
};

static const SqlCharsetRule CHARSETS[] = {{"*", 0, 0x10FFFF, NULL}, {0}};

static const SqlCollationRule COLLATIONS[] = {
    {"", COMPARES_EXACTLY},
    {"binary", COMPARES_EXACTLY},
    {"rtrim", COMPARES_WITHOUT_PADDING},
    {0},
};

const TypeDialect SQLITE_TYPES = {
    .created = {.boolean = "INTEGER",
                .integers = {"INTEGER", "INTEGER", "INTEGER"},
                .real = "REAL",
                .long_text = "TEXT",
                .long_bytes = "BLOB"},
    .rules = RULES,
    .charsets = CHARSETS,
    .collations = COLLATIONS,
    .holds_infinity = true,
    .count_characters = "length",
    .bytes_literal = "X'{hex}'",
    .real_suffix = "",
    .rounds_real_literals = true,
    .max_literal_bytes = 100000,
};
