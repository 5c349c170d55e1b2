/* One value as a SQL target takes and gives it. Decimals, dates and times travel as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    SQL_VALUE_NULL,
    SQL_VALUE_INTEGER,
    SQL_VALUE_REAL,
    SQL_VALUE_TEXT, /* UTF-8 */
    SQL_VALUE_BYTES,
} SqlValueKind;

typedef struct {
    SqlValueKind kind;
    uint32_t length; /* of text and bytes */
    union {
        int64_t integer;
        double real;
        const char *bytes; /* borrowed and not terminated; never NULL, even if `length` is 0 */
    };
} SqlValue;

/* How a parameter is sent, or a result column is fetched. A NULL has a binding too. */
typedef enum {
    BIND_INTEGER,
    BIND_REAL,
    BIND_TEXT,
    BIND_LONG_TEXT, /* of a CLOB or the like */
    BIND_BYTES,
    BIND_LONG_BYTES,
} SqlBinding;

static inline SqlValue sql_integer(int64_t integer)
{
    return (SqlValue){SQL_VALUE_INTEGER, .integer = integer};
}

/* NULL gives SQL's NULL. */
static inline SqlValue sql_text(const char *text)
{
    return text != NULL ? (SqlValue){SQL_VALUE_TEXT, (uint32_t)strlen(text), .bytes = text} : (SqlValue){0};
}

static inline SqlValue sql_bytes(const void *bytes, size_t length)
{
    return (SqlValue){SQL_VALUE_BYTES, (uint32_t)length, .bytes = length > 0 ? bytes : ""};
}

/* A terminated copy of a text. It is empty for NULL, which is how Oracle stores an empty text. */
static inline char *sql_value_copy_text(const SqlValue *value)
{
    return value->kind >= SQL_VALUE_TEXT ? g_strndup(value->bytes, value->length) : g_strdup("");
}
