/* Turns a feed's value into text that a column of the copy stores exactly. No I/O. */
#pragma once

#include "base/error.h"
#include "ingest/format/feed_event.h"
#include "proto/feed.pb-c.h"

/* All borrowed. */
typedef struct {
    Pb__FeedFormat format;
    const FeedColumn *from;
    const Pb__Column *to; /* its `base_type_oid`, `base_typmod` and `type` are read */
} ValueConversion;

/* `value` is VALUE_TEXT. It is left alone, or set to a part of itself or to bytes in `scratch`, which is overwritten.
 * Fails with ERROR_CONFLICT if the column would change or round this value, and with ERROR_PROBLEM if a setting of the
 * feed leaves it ambiguous. The message names neither the table nor the column. A value that PostgreSQL itself refuses
 * may pass. */
MUST_CHECK bool value_convert(const ValueConversion *conversion, Value *value, GString *scratch, GError **error);

/* Sets `type`, `type_oid`, `typmod` and their `base_` forms to the type that a new column of the copy gets. That is
 * text for FEED_UNTYPED. */
void column_set_feed_type(Pb__Column *column, const FeedColumn *from);
