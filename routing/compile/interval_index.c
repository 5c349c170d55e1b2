/* The limits of all intervals divide the values into slots: one for each limit, and one for each gap between limits. A
 * grid over the limits' ranks finds a value's cell, so that only the few limits in that cell are searched for its slot.
 *
 * A list of spokes for every slot would take quadratic memory. Instead, neighbouring slots share a window, which lists
 * the intervals that touch any of them. A window ends before its list is much longer than any of its slots needs. This
 * is Chazelle's filtering search. */
#include "routing/compile/interval_index.h"

enum {
    CELLS_PER_LIMIT = 2,
    OUTLYING_LIMITS = 2, /* ignored at each end, so that an extreme limit does not push all others into one cell */
    WINDOW_SLACK = 2,
};

typedef struct {
    uint32_t spoke;
    uint32_t first_slot;
    uint32_t slot_count;
} Span;

struct IntervalIndex {
    const TypeFamily *family;
    DatumSet limits;
    uint64_t grid_origin;
    unsigned cell_bits;
    uint32_t last_cell;
    uint32_t *cell_starts; /* indexes into the limits */
    uint32_t *slot_windows;
    uint32_t *window_starts; /* indexes into the spans */
    Span *spans;
    uint32_t overlap;
};

static uint32_t cell_of(const IntervalIndex *intervals, const Datum *value)
{
    const uint64_t rank = intervals->family->rank(value);
    const uint64_t cell = (MAX(rank, intervals->grid_origin) - intervals->grid_origin) >> intervals->cell_bits;

    return (uint32_t)MIN(cell, intervals->last_cell);
}

static uint32_t slot_of(const IntervalIndex *intervals, const Datum *value)
{
    const uint32_t *starts = &intervals->cell_starts[cell_of(intervals, value)];
    const DatumSet nearby = {intervals->limits.members + starts[0], starts[1] - starts[0], false};

    return 2 * starts[0] + datum_set_locate(intervals->family, nearby, value);
}

static uint32_t slot_count(const IntervalIndex *intervals)
{
    return 2 * intervals->limits.count + 1;
}

/* Turns sizes into start offsets. The size of item i is in starts[i + 1]. */
static void accumulate(uint32_t *starts, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        starts[i + 1] += starts[i];
    }
}

static void collect_limits(IntervalIndex *intervals, Arena *arena, const Interval *list, uint32_t count)
{
    Datum *limits = ARENA_ARRAY(arena, Datum, 2 * (size_t)count);
    size_t used = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (list[i].low.value != NULL) {
            limits[used++] = *list[i].low.value;
        }
        if (list[i].high.value != NULL) {
            limits[used++] = *list[i].high.value;
        }
    }
    intervals->limits = datum_set_make(intervals->family, limits, used);
}

static void lay_grid(IntervalIndex *intervals, Arena *arena)
{
    const DatumSet limits = intervals->limits;

    if (limits.count > 0) {
        const uint32_t outlying = MIN(limits.count / 4, OUTLYING_LIMITS);
        const uint64_t top = intervals->family->rank(&limits.members[limits.count - 1 - outlying]);

        intervals->grid_origin = intervals->family->rank(&limits.members[outlying]);
        intervals->last_cell = CELLS_PER_LIMIT * limits.count;
        while ((top - intervals->grid_origin) >> intervals->cell_bits > intervals->last_cell) {
            intervals->cell_bits++;
        }
    }
    intervals->cell_starts = ARENA_ARRAY(arena, uint32_t, intervals->last_cell + 2);
    for (uint32_t i = 0; i < limits.count; i++) {
        intervals->cell_starts[cell_of(intervals, &limits.members[i]) + 1]++;
    }
    accumulate(intervals->cell_starts, intervals->last_cell + 1);
}

/* Leaves out the intervals that are empty. */
static GArray *make_spans(const IntervalIndex *intervals, const Interval *list, uint32_t count)
{
    GArray *spans = g_array_sized_new(FALSE, FALSE, sizeof(Span), count);

    for (uint32_t i = 0; i < count; i++) {
        const Limit low = list[i].low;
        const Limit high = list[i].high;
        const uint32_t first = low.value != NULL ? slot_of(intervals, low.value) + !low.included : 0;
        const uint32_t end =
            high.value != NULL ? slot_of(intervals, high.value) + high.included : slot_count(intervals);

        if (first < end) {
            const Span span = {list[i].spoke, first, end - first};
            g_array_append_val(spans, span);
        }
    }
    return spans;
}

/* Returns the number of windows. */
static uint32_t cut_windows(IntervalIndex *intervals, Arena *arena, const GArray *spans)
{
    const uint32_t slots = slot_count(intervals);
    g_autofree uint32_t *opening = g_new0(uint32_t, slots + 1);
    g_autofree uint32_t *closing = g_new0(uint32_t, slots + 1);
    uint32_t window = 0;
    uint32_t open = 0;
    uint32_t listed = 0;
    uint32_t fewest = UINT32_MAX;

    for (guint i = 0; i < spans->len; i++) {
        const Span span = g_array_index(spans, Span, i);
        opening[span.first_slot]++;
        closing[span.first_slot + span.slot_count]++;
    }
    intervals->slot_windows = ARENA_ARRAY(arena, uint32_t, slots);
    for (uint32_t slot = 0; slot < slots; slot++) {
        open = open + opening[slot] - closing[slot];
        listed += opening[slot];
        fewest = MIN(fewest, open);
        if (listed > 2 * fewest + WINDOW_SLACK) {
            window++;
            listed = fewest = open;
        }
        intervals->slot_windows[slot] = window;
        intervals->overlap = MAX(intervals->overlap, open);
    }
    return window + 1;
}

static void fill_windows(IntervalIndex *intervals, Arena *arena, const GArray *spans, uint32_t window_count)
{
    const uint32_t *windows = intervals->slot_windows;
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, window_count + 1);

    for (guint i = 0; i < spans->len; i++) {
        const Span span = g_array_index(spans, Span, i);
        for (uint32_t k = windows[span.first_slot]; k <= windows[span.first_slot + span.slot_count - 1]; k++) {
            starts[k + 1]++;
        }
    }
    accumulate(starts, window_count);
    intervals->window_starts = starts;
    intervals->spans = ARENA_ARRAY(arena, Span, starts[window_count]);

    g_autofree uint32_t *next = g_memdup2(starts, window_count * sizeof *starts);
    for (guint i = 0; i < spans->len; i++) {
        const Span span = g_array_index(spans, Span, i);
        for (uint32_t k = windows[span.first_slot]; k <= windows[span.first_slot + span.slot_count - 1]; k++) {
            intervals->spans[next[k]++] = span;
        }
    }
}

const IntervalIndex *interval_index_new(Arena *arena, const TypeFamily *family, const Interval *list, uint32_t count)
{
    IntervalIndex *intervals = ARENA_ARRAY(arena, IntervalIndex, 1);

    intervals->family = family;
    collect_limits(intervals, arena, list, count);
    lay_grid(intervals, arena);
    g_autoptr(GArray) spans = make_spans(intervals, list, count);
    fill_windows(intervals, arena, spans, cut_windows(intervals, arena, spans));
    return intervals;
}

uint32_t interval_index_overlap(const IntervalIndex *intervals)
{
    return intervals->overlap;
}

uint32_t interval_index_find(const IntervalIndex *intervals, const Datum *value, uint32_t *spokes)
{
    const uint32_t slot = slot_of(intervals, value);
    const uint32_t *starts = &intervals->window_starts[intervals->slot_windows[slot]];
    const Span *end = &intervals->spans[starts[1]];
    uint32_t count = 0;

    for (const Span *span = &intervals->spans[starts[0]]; span < end; span++) {
        spokes[count] = span->spoke;
        count += slot - span->first_slot < span->slot_count;
    }
    return count;
}
