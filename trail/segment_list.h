/* Questions about a trail's segments: an array of Segment, in their order. No I/O; private to trail/. */
#pragma once

#include "trail/segment.h"

static inline Segment *segments_at(const GArray *segments, guint index)
{
    return &g_array_index(segments, Segment, index);
}

guint segments_count_before(const GArray *segments, uint64_t number);
/* How many at the start hold nothing that follows `sequence`. The segment `last`, and any behind it, never count. */
guint segments_count_passed(const GArray *segments, uint64_t sequence, uint64_t last);
/* Of the segments from the index `first` on: their size, and the most of it that lies within one transaction. */
uint64_t segments_bytes(const GArray *segments, guint first);
uint64_t segments_transaction_bytes(const GArray *segments, guint first);
