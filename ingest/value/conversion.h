/* One column's way from the feed into the copy, and the errors that all types share. */
#pragma once

#include "base/error.h"
#include "ingest/format/feed_event.h"
#include "plan/type_oids.h"
#include "proto/feed.pb-c.h"

/* All borrowed. */
typedef struct {
    Pb__FeedFormat format;
    const FeedColumn *from;
    const Pb__Column *to; /* its `base_type_oid`, `base_typmod` and `type` are read */
    bool may_round;       /* a time, an interval or a float may have more digits than the type */
} ValueConversion;

static inline bool conversion_is_untyped(const ValueConversion *conversion, Pb__FeedFormat format)
{
    return conversion->from->type == FEED_UNTYPED && conversion->format == format;
}

static inline Value conversion_result(const GString *scratch)
{
    return (Value){scratch->str, (uint32_t)scratch->len, VALUE_TEXT};
}

/* These return false, and end the message with the start of `value`. */
bool conversion_fail(GError **error, ErrorCode code, Value value, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* The column would `harm` the value, as in "round". `better_type` would not. */
bool conversion_would_change(const ValueConversion *conversion, Value value, const char *harm, const char *better_type,
                             GError **error);
/* The value is not the `expected` kind of thing, as in "a number". */
bool conversion_misfit(const ValueConversion *conversion, Value value, const char *expected, GError **error);
/* For a setting of the feed that is wrong: adds how to go on with the records that have already been written. */
bool conversion_hint_old_records(GError **error);
