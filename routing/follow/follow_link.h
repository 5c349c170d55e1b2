/* One Pb__TableLink at work. For each value of its columns, a drawer counts the giver's rows on each spoke: its
 * *support*. */
#pragma once

#include "routing/compile/plan_rules.h"
#include "routing/follow/row_key.h"
#include "store/row_store.h"

typedef struct {
    uint32_t dependent; /* indexes into the plan */
    uint32_t anchor;
    bool is_parent;
    GArray *own; /* of KeyPart, like `theirs` */
    GArray *theirs;
    uint64_t index_hash;  /* changes with how a taker's row gets its key */
    uint64_t counts_hash; /* and this with all that decides the support */

    /* For its owner to set. */
    StoreMap *counts;     /* NULL while it is not kept */
    StoreMap *old_counts; /* if not NULL, is given each support as it was before it first changes */
    bool has_old_counts;  /* that has any */
} FollowLink;

/* Fails with ERROR_CORRUPT if the plan does not bear the taker's `kin[index]` out. */
FollowLink *follow_link_new(const Pb__Plan *plan, uint32_t dependent, size_t index, GError **error);
void follow_link_free(FollowLink *link);

/* Room for the work of any number of bonds. */
typedef struct LinkWorkspace LinkWorkspace;
LinkWorkspace *link_workspace_new(size_t spoke_count);
void link_workspace_free(LinkWorkspace *workspace);

/* Counts `count` more rows like the giver's `row` on each spoke of the set; fewer, if that is negative. */
void follow_link_count(FollowLink *link, LinkWorkspace *workspace, const Value *row, SpokeSet set, int64_t count);
/* Whether the spokes that support that key are others than those of `earlier`, which is from the `shaken` drawer. */
bool follow_link_has_changed(const FollowLink *link, LinkWorkspace *workspace, Cursor key, Cursor earlier);

typedef enum {
    AFTER_TRANSACTION,
    BEFORE_TRANSACTION, /* before it was shaken */
} Moment;

/* Those of `set` that the taker's `row` has support on. `bonds` are all of its table's. The result is valid until the
 * next call for the same moment. */
SpokeSet follow_links_narrow(const GPtrArray *links, LinkWorkspace *workspace, const Value *row, SpokeSet set,
                             Moment moment);
