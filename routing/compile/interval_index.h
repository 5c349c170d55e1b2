/* Finds the spokes whose interval contains a value. Memory is linear in the number of intervals, and time in the number
 * found. */
#pragma once

#include "routing/value/arena.h"
#include "routing/value/types.h"

typedef struct {
    const Datum *value; /* present, or NULL for no limit */
    bool included;
} Limit;

typedef struct {
    uint32_t spoke;
    Limit low;
    Limit high;
} Interval;

typedef struct IntervalIndex IntervalIndex;

/* `list` is sorted by spoke. An interval may be empty. */
const IntervalIndex *interval_index_new(Arena *arena, const TypeFamily *family, const Interval *list, uint32_t count);
/* The largest number of intervals that contain the same value. */
uint32_t interval_index_overlap(const IntervalIndex *intervals);
/* Writes the spokes in ascending order, and returns how many. `spokes` has room for one from each interval. */
uint32_t interval_index_find(const IntervalIndex *intervals, const Datum *value, uint32_t *spokes);
