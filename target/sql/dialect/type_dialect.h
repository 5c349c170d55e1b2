/* A database's column types, and the values that they hold. In its SQL, {length}, {precision}, {scale}, {column} and
 * {hex} stand for what they name. Patterns are globs in lower case. Each list ends with a row of zeros. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STORES_UNKNOWN, /* it may change values in ways that are not checked */
    STORES_INTEGER,
    STORES_DECIMAL,
    STORES_SINGLE,
    STORES_DOUBLE,
    STORES_TEXT,
    STORES_LABEL, /* one of the quoted texts that its declaration lists */
    STORES_UUID,
    STORES_BYTES,
    STORES_DATE,
    STORES_TIME,
    STORES_TIMESTAMP,
    STORES_INSTANT,        /* a timestamp with a zone, which is written and read in UTC */
    STORES_ANY,            /* each value as it is sent */
    STORES_NUMBER_OR_TEXT, /* the same, but a text that looks like a number becomes an integer or a double */
} SqlStorage;

typedef enum {
    PADDING_NONE,
    PADDING_STRIPPED, /* spaces at the end are lost */
    PADDING_SPACES,   /* a short value is filled up with them */
    PADDING_ZEROS,
} SqlPadding;

typedef enum {
    LENGTH_DECLARED,  /* as the catalog gives it */
    LENGTH_UTF16,     /* the catalog's characters are units of UTF-16 */
    LENGTH_UNLIMITED, /* whatever the catalog says */
} SqlLengthRule;

/* What the existing columns of some type hold. */
typedef struct {
    const char *type; /* a pattern for SqlColumnInfo.type */
    SqlStorage storage;
    unsigned bits;        /* of an integer; 0 if the column's declaration gives them */
    const char *declared; /* a pattern for SqlColumnInfo.declared; NULL for any */
    bool is_unsigned;
    SqlPadding padding;
    SqlLengthRule length;
    bool is_long;          /* it is stored apart from its row, and no index takes all of it */
    bool is_large_object;  /* see SqlCodec */
    const char *earliest;  /* this and the next are NULL if it holds the years 1 to 9999 */
    const char *latest;    /* without a fraction of a second */
    const char *parameter; /* NULL for a bare `?` */
    const char *selected;  /* NULL for the bare column */
} SqlTypeRule;

typedef struct {
    const char *name;        /* a pattern */
    unsigned unit_bytes;     /* of its code units, if it is not UTF-8 */
    uint32_t last_character; /* it has all up to this one */
    const char *single_byte; /* iconv's name for a set of one byte a character, which gives some more */
} SqlCharsetRule;

typedef enum {
    COMPARES_LOOSELY, /* it may ignore case or accents */
    COMPARES_WITHOUT_PADDING,
    COMPARES_EXACTLY,
} SqlEquality;

typedef struct {
    const char *name; /* a pattern */
    SqlEquality equality;
} SqlCollationRule;

/* The types of the columns that a spoke creates. Where one is NULL, the column takes the value's text. */
typedef struct {
    const char *boolean;
    const char *integers[3]; /* of 2, 4 and 8 bytes */
    const char *decimal;
    const char *any_decimal; /* where `decimal` would have too many digits; if NULL, it gets as many as it can have */
    const char *real;
    const char *date;
    const char *time;
    const char *timestamp;
    const char *long_text;
    const char *long_bytes;
    /* These are NULL if the long ones serve everywhere. */
    const char *text;          /* of {length} characters */
    const char *text_of_bytes; /* of {length} bytes; NULL if there is no such type */
    const char *bytes;
} SqlCreatedTypes;

typedef struct {
    SqlCreatedTypes created;
    const SqlTypeRule *rules; /* the first that matches applies */
    const SqlCharsetRule *charsets;
    const SqlCollationRule *collations;
    const char *unsigned_types; /* a pattern for SqlColumnInfo.declared, or NULL */

    int max_precision; /* of a decimal */
    int max_scale;
    int max_exponent; /* a decimal without a precision is below 10 to this power, and 0 or at least its inverse */
    /* Limits in bytes, where a character counts as 4. 0 if there is none. */
    int64_t max_text_bytes;   /* of `created.text` */
    int64_t max_binary_bytes; /* of `created.bytes` */
    int64_t max_key_bytes;    /* of the columns of one index */
    int64_t max_row_bytes;    /* of the columns of one table, but for the long ones */
    int64_t max_page_bytes;   /* of those that always stay in their row's page, and of the pointers to the others */
    int64_t long_page_bytes;  /* what a long column counts for there, when its table is created */

    bool holds_infinity;
    bool stores_empty_as_null;
    bool has_calendar_gap; /* it lacks 5 to 14 October 1582 */

    const char *count_characters; /* the function */
    const char *bytes_literal;
    const char *escaped_literal; /* for a text that is not plain ASCII; NULL if quotes serve for any text */
    const char *real_suffix;     /* makes a number with an exponent a double */
    bool rounds_real_literals;   /* it reads them through a long double, and may then miss the nearest double */
    bool encloses_long_defaults; /* a long column's DEFAULT needs parentheses */
    uint32_t max_literal_bytes;
} TypeDialect;

extern const TypeDialect SQLITE_TYPES;
extern const TypeDialect MARIADB_TYPES;
extern const TypeDialect MYSQL_TYPES;
extern const TypeDialect ORACLE_TYPES;

/* These take names in any case. What the dialect does not know gets the most careful answer, and never NULL. */
const SqlTypeRule *type_dialect_rule(const TypeDialect *types, const char *type, const char *declared);
bool type_dialect_is_unsigned(const TypeDialect *types, const char *declared);
const SqlCharsetRule *type_dialect_charset(const TypeDialect *types, const char *charset);
SqlEquality type_dialect_comparison(const TypeDialect *types, const char *collation);

/* A copy of `sql` with the numbers in place of {precision} and {scale}. */
char *type_dialect_fill_digits(const char *sql, int64_t precision, int64_t scale);
/* A copy of `sql` with `text` in place of `mark`. */
char *type_dialect_fill(const char *sql, const char *mark, const char *text);
