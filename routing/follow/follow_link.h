/* One link from a dependent table to an anchor table, by `follow` or `referenced_by`.
 *
 * For each value of the link's columns, a map in the row store counts the anchor's rows on each spoke. So the spokes of
 * a dependent row are found with one look-up for each link, and need not be stored. */
#pragma once

#include "routing/compile/plan_rules.h"
#include "routing/follow/follow_filter.h"
#include "routing/follow/row_key.h"
#include "store/row_store.h"

typedef struct {
    uint32_t dependent; /* an index into the plan's tables, like `anchor` */
    uint32_t anchor;
    bool is_parent;
    GArray *dependent_key; /* of KeyPart, like `anchor_key` */
    GArray *anchor_key;

    /* These name the link's maps, and change whenever such a map must be built again. */
    uint64_t index_hash;
    uint64_t counts_hash;

    /* The link's owner opens these. */
    StoreMap *counts;     /* NULL while the link is not in use */
    StoreMap *old_counts; /* optional: gets each entry of `counts` as it was before its first change */
    bool has_old_counts;

    uint32_t spoke_count;
    GString *key; /* work space, like `value` */
    GString *value;
} FollowLink;

typedef enum {
    AFTER_TRANSACTION,
    BEFORE_TRANSACTION, /* as in `old_counts` */
} Moment;

/* For link number `index` of the dependent table. Fails with ERROR_CORRUPT if the plan lacks its anchor or columns. */
FollowLink *follow_link_new(const Pb__Plan *plan, uint32_t dependent, size_t index, GError **error);
void follow_link_free(FollowLink *link);

/* Adds `count` rows like the anchor's `row` on each spoke of the set. A negative count removes rows. */
void follow_link_count(FollowLink *link, const Value *row, SpokeSet set, int64_t count);
/* Whether `key` now has anchors on other spokes than in `earlier`, which is its entry in `old_counts`. */
bool follow_link_has_changed(const FollowLink *link, Cursor key, Cursor earlier);
/* Gives the filter this link, and the spokes that have an anchor of the dependent `row`. */
void follow_link_find_spokes(FollowLink *link, const Value *row, Moment moment, FollowFilter *filter);
