/* Finds the spokes whose interval holds a value. Space follows the number of intervals, and time the number found. */
#pragma once

#include "routing/pool.h"
#include "routing/types.h"

typedef struct {
    const Datum *value; /* present, or NULL for no limit */
    bool included;
} Limit;

typedef struct {
    uint32_t spoke;
    Limit low;
    Limit high;
} Interval;

typedef struct Intervals Intervals;

/* `list` ascends by spoke. An interval may be empty. */
const Intervals *intervals_new(Pool *pool, const TypeFamily *family, const Interval *list, uint32_t count);
/* The most intervals that hold any one value. */
uint32_t intervals_overlap(const Intervals *intervals);
/* Writes the spokes in ascending order, and returns how many. `spokes` has room for one from each interval. */
uint32_t intervals_find(const Intervals *intervals, const Datum *value, uint32_t *spokes);
