/* Finds the effects of a batch whose rows an earlier batch has yet to commit. No I/O.
 *
 * Rows are known by a hash, so an effect may be deferred that need not be, and never the other way round. */
#pragma once

#include "target/batch.h"

typedef struct RowOverlap RowOverlap;

RowOverlap *row_overlap_new(void);
void row_overlap_free(RowOverlap *overlap);

/* Batches are numbered from 1, and come in that order; those up to `committed` no longer count. Defers effects so that
 * the others share no row with those, nor with an earlier batch. */
void row_overlap_defer(RowOverlap *overlap, const Batch *batch, uint64_t number, uint64_t committed);
