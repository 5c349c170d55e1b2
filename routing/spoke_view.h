/* Each spoke's share of a cut: the tables, what it takes of the snapshot, and nothing of rules or other spokes. No I/O.
 */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>

typedef struct SpokeViews SpokeViews;

/* Borrows the cut. */
SpokeViews *spoke_views_new(const Pb__Cut *cut);
void spoke_views_free(SpokeViews *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpokeViews, spoke_views_free)

/* For the plan's spoke of this index. Valid until the next call. */
const Pb__Cut *spoke_views_for(SpokeViews *views, size_t spoke);
