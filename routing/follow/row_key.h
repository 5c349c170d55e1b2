/* The key by which the row store finds a row, or the rows that have equal values in some columns. No I/O. */
#pragma once

#include "base/bytes.h"
#include "proto/plan.pb-c.h"
#include "proto/value.h"

/* What PostgreSQL's `=` ignores in a value's text. */
typedef enum {
    IGNORE_NOTHING,
    IGNORE_ZEROS,  /* at the end of a fraction */
    IGNORE_SPACES, /* at the end */
} IgnoredSuffix;

/* Whether values of the two columns can be compared by their texts. */
bool columns_can_be_paired(const Pb__Column *one, const Pb__Column *other);
/* What to ignore in the values of `one`, which is at either end of a foreign key. A foreign key compares in the type of
 * the `referenced` column. */
IgnoredSuffix column_ignored_suffix(const Pb__Column *one, const Pb__Column *referenced);

typedef struct {
    uint32_t column; /* an index into the row */
    IgnoredSuffix suffix;
} KeyPart;

/* Appends at most half of STORE_MAP_KEY_BYTES. No key is a prefix of another key with the same `parts`, which is an
 * array of KeyPart. Returns false if a value is NULL. */
bool row_key_append(GString *key, const GArray *parts, const Value *row);

static inline GString *append_bytes(GString *buffer, Cursor bytes)
{
    return g_string_append_len(buffer, (const char *)bytes.at, (gssize)cursor_left(&bytes));
}
