/* The last cut up to some place in a trail, kept as the blocks that make it up: a whole cut, and the partial cuts
 * since. NULL before the first cut. Private to trail/; no I/O. The functions fail with ERROR_CORRUPT. */
#pragma once

#include "trail/block.h"

/* Takes the next block that holds a cut. The size of `*blocks` stays in proportion to that of the plan. */
void last_cut_add(GBytes **blocks, const Block *block);
/* Makes `*blocks` a single block with a whole cut, at the position of the last. */
MUST_CHECK bool last_cut_merge(GBytes **blocks, GError **error);
/* The whole cut. `blocks` must not be NULL. */
Pb__Cut *last_cut_read(GBytes *blocks, GError **error);
