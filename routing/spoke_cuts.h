/* Makes each spoke's version of a cut: its rule hashes, and which tables it gets of the snapshot. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>

typedef struct SpokeCuts SpokeCuts;

/* Borrows the cut. */
SpokeCuts *spoke_cuts_new(const Pb__Cut *cut);
void spoke_cuts_free(SpokeCuts *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpokeCuts, spoke_cuts_free)

/* `spoke` is an index into the plan. The result is valid until the next call. */
const Pb__Cut *spoke_cuts_for(SpokeCuts *views, size_t spoke);
