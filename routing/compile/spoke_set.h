/* Sets of spokes. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Indexes into a plan's spokes, in ascending order and without duplicates. It borrows its array. */
typedef struct {
    const uint32_t *spokes;
    uint32_t count;
} SpokeSet;

#define NO_SPOKE UINT32_MAX

static inline int spoke_compare(const void *left, const void *right)
{
    const uint32_t one = *(const uint32_t *)left;
    const uint32_t other = *(const uint32_t *)right;

    return (one > other) - (one < other);
}

static inline bool spoke_set_has(SpokeSet set, uint32_t spoke)
{
    return set.count > 0 && bsearch(&spoke, set.spokes, set.count, sizeof spoke, spoke_compare) != NULL;
}

/* Makes a set of distinct `spokes`, by sorting them in place if necessary. */
static inline SpokeSet spoke_set_sort(uint32_t *spokes, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        if (spokes[i - 1] > spokes[i]) {
            qsort(spokes, count, sizeof *spokes, spoke_compare);
            break;
        }
    }
    return (SpokeSet){spokes, count};
}

/* The spokes that a row leaves, stays on and arrives at. */
typedef struct {
    SpokeSet leaving;
    SpokeSet staying;
    SpokeSet arriving;
} SetChange;

/* The result borrows from the arguments. `room` has three places for each spoke of the plan. */
static inline SetChange spoke_sets_compare(SpokeSet before, SpokeSet after, uint32_t *room)
{
    if (before.count == 0 || after.count == 0) {
        return (SetChange){.leaving = before, .arriving = after};
    }
    uint32_t *staying = room + before.count;
    uint32_t *arriving = staying + before.count;
    SetChange change = {{room, 0}, {staying, 0}, {arriving, 0}};

    for (uint32_t had = 0, has = 0; had < before.count || has < after.count;) {
        const uint32_t old_spoke = had < before.count ? before.spokes[had] : NO_SPOKE;
        const uint32_t new_spoke = has < after.count ? after.spokes[has] : NO_SPOKE;

        if (old_spoke < new_spoke) {
            room[change.leaving.count++] = old_spoke;
        } else if (old_spoke == new_spoke) {
            staying[change.staying.count++] = old_spoke;
        } else {
            arriving[change.arriving.count++] = new_spoke;
        }
        had += old_spoke <= new_spoke;
        has += new_spoke <= old_spoke;
    }
    return change;
}
