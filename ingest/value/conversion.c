#include "ingest/value/conversion.h"

#include "base/text.h"

enum {
    SHOWN_BYTES = 80
};

bool conversion_fail(GError **error, ErrorCode code, Value value, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, g_strdup_vprintf);
    g_autofree char *shown = text_printable(value.text, MIN(value.length, SHOWN_BYTES));

    error_set(error, code, "%s", message);
    return error_append_values(error, " (%s%s)", shown, value.length > SHOWN_BYTES ? "..." : "");
}

bool conversion_would_change(const ValueConversion *conversion, Value value, const char *harm, const char *better_type,
                             GError **error)
{
    conversion_fail(error, ERROR_CONFLICT, value, "the type %s would %s the value", conversion->to->type, harm);
    error_hint(error, "to keep the value exact, change the column of the copy to %s", better_type);
    return error_hint(error, "to accept the loss, convert the value with a `map` in feed.tables");
}

bool conversion_misfit(const ValueConversion *conversion, Value value, const char *expected, GError **error)
{
    conversion_fail(error, ERROR_CONFLICT, value, "the type %s needs %s, and the feed has another value",
                    conversion->to->type, expected);
    return error_hint(error, "change the column of the copy to text, or convert the value with a `map` in feed.tables");
}

bool conversion_hint_old_records(GError **error)
{
    return error_hint(error, "records that are already written keep their form: have the feed write them again, or "
                             "convert the value with a `map` in feed.tables, which casts the column with ::text first");
}
