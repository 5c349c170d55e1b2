/* Finds the effects of a batch that must wait, because an earlier batch that has not committed changes the same rows.
 * Rows are known by a hash, so an effect may be deferred needlessly, but is never missed. No I/O. */
#pragma once

#include "target/batch.h"

typedef struct RowOverlap RowOverlap;

/* Free it with g_free(). */
RowOverlap *row_overlap_new(void);

/* Batches are numbered from 1, and must come in that order. Those up to `committed` no longer count. Afterwards, an
 * effect that is not deferred shares no row with a deferred one, nor with an earlier batch. */
void row_overlap_defer(RowOverlap *overlap, const Batch *batch, uint64_t number, uint64_t committed);
