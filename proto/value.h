/* One column of one row, in PostgreSQL's text form. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    VALUE_NULL,
    VALUE_ABSENT, /* in a new row: unchanged; in an old row: the same as the new value, or not logged */
    VALUE_TEXT,
} ValueKind;

typedef struct {
    const char *text; /* borrowed and not terminated; never NULL for VALUE_TEXT */
    uint32_t length;  /* 0 unless VALUE_TEXT */
    ValueKind kind;
} Value;

/* `values` last until it returns. */
typedef bool (*RowVisitor)(void *context, const Value *values, GError **error);

static inline bool value_equal(const Value *left, const Value *right)
{
    return left->kind == right->kind && left->length == right->length &&
           (left->length == 0 || memcmp(left->text, right->text, left->length) == 0);
}
