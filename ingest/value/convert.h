/* Turns a feed's value into text that a column of the copy stores exactly. Its only I/O is to read the
 * system's time zones. */
#pragma once

#include "ingest/value/conversion.h"

/* `value` is VALUE_TEXT. It is left alone, or set to a part of itself or to bytes in `scratch`, which is overwritten.
 * Fails with ERROR_CONFLICT if the column would change or round this value, and with ERROR_PROBLEM if a setting of the
 * feed leaves it ambiguous. The message names neither the table nor the column. A value that PostgreSQL itself refuses
 * may pass. */
MUST_CHECK bool value_convert(const ValueConversion *conversion, Value *value, GString *scratch, GError **error);

/* Sets `type`, `type_oid`, `typmod` and their `base_` forms to the type that a new column of the copy gets. That is
 * text for FEED_UNTYPED. The column owns its strings, as in proto/message.h. */
void column_set_feed_type(Pb__Column *column, const FeedColumn *from);
