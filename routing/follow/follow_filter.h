/* The meaning of `follow` and `referenced_by`, for the routers and for `explain`. No I/O.
 *
 * A row of a dependent table goes to a spoke if all of these are true:
 *   - the table's own rule holds for that spoke;
 *   - with `follow`: the row's parent is on that spoke;
 *   - with `referenced_by`: a row that points at it, in any of those tables, is on that spoke.
 *
 * For each link of the table, call follow_filter_begin_link(), and add the spokes of the row's anchors. Then call
 * follow_filter_apply(), which also makes the filter ready for the next row. */
#pragma once

#include "routing/compile/spoke_set.h"

#include <glib.h>
#include <stdbool.h>

typedef enum {
    HAS_PARENT = 1,
    HAS_REFERRER = 2,
} AnchorKind;

typedef struct {
    uint32_t spoke_count;
    uint8_t *kinds;  /* for each spoke, the AnchorKinds that it has */
    uint32_t *found; /* the spokes that have any */
    uint32_t found_count;
    uint8_t needed_kinds;
    uint8_t link_kind;
} FollowFilter;

FollowFilter follow_filter_new(size_t spoke_count);
void follow_filter_clear(FollowFilter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FollowFilter, follow_filter_clear)

static inline void follow_filter_begin_link(FollowFilter *filter, bool is_parent)
{
    filter->link_kind = is_parent ? HAS_PARENT : HAS_REFERRER;
    filter->needed_kinds |= filter->link_kind;
}

/* Returns whether this is the spoke's first anchor of that kind. */
static inline bool follow_filter_add(FollowFilter *filter, uint32_t spoke)
{
    const uint8_t had = filter->kinds[spoke];

    filter->found[filter->found_count] = spoke;
    filter->found_count += had == 0;
    filter->kinds[spoke] |= filter->link_kind;
    return filter->kinds[spoke] != had;
}

/* `by_rule` has the spokes for which the table's rule holds. The result is valid until the next spoke is added. */
SpokeSet follow_filter_apply(FollowFilter *filter, SpokeSet by_rule);
