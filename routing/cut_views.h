/* Each spoke's share of a cut: the tables, what it takes of the snapshot, and nothing of rules or other spokes. No I/O.
 */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>

typedef struct CutViews CutViews;

/* Borrows the cut. */
CutViews *cut_views_new(const Pb__Cut *cut);
void cut_views_free(CutViews *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CutViews, cut_views_free)

/* For the plan's spoke of this index. Valid until the next call. */
const Pb__Cut *cut_views_for(CutViews *views, size_t spoke);
