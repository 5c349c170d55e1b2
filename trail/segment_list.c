#include "trail/segment_list.h"

guint segments_count_before(const GArray *segments, uint64_t number)
{
    const uint64_t first = segments->len > 0 ? segments_at(segments, 0)->number : number;
    return number > first ? (guint)MIN(number - first, segments->len) : 0;
}

static bool holds_all_after(const Segment *segment, uint64_t sequence)
{
    return segment->mid_transaction ? segment->start.sequence < sequence : segment->start.sequence <= sequence;
}

guint segments_count_passed(const GArray *segments, uint64_t sequence, uint64_t last)
{
    guint count = 0;

    while (count + 1 < segments->len && segments_at(segments, count + 1)->number <= last &&
           holds_all_after(segments_at(segments, count + 1), sequence)) {
        count++;
    }
    return count;
}

uint64_t segments_bytes(const GArray *segments, guint first)
{
    uint64_t bytes = 0;

    for (guint i = first; i < segments->len; i++) {
        bytes += segments_at(segments, i)->bytes;
    }
    return bytes;
}

uint64_t segments_transaction_bytes(const GArray *segments, guint first)
{
    uint64_t largest = 0;
    uint64_t bytes = 0;

    for (guint i = first; i + 1 < segments->len; i++) {
        const Segment *segment = segments_at(segments, i);
        const Segment *next = segments_at(segments, i + 1);
        const bool ends_none = next->mid_transaction && next->start.sequence == segment->start.sequence;
        bytes = ends_none ? bytes + segment->bytes : 0;
        largest = MAX(largest, bytes);
    }
    return largest;
}
