/* Makes each spoke's version of a cut: its rule hashes, and which tables it gets of the snapshot. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>

typedef struct SpokeViews SpokeViews;

/* Borrows the cut. */
SpokeViews *spoke_views_new(const Pb__Cut *cut);
void spoke_views_free(SpokeViews *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpokeViews, spoke_views_free)

/* `spoke` is an index into the plan. The result is valid until the next call. */
const Pb__Cut *spoke_views_for(SpokeViews *views, size_t spoke);
