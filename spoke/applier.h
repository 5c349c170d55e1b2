/* Writes changes to the target, within the ledger's transaction: collapsed into batches, or one by one.
 *
 * Statements are pipelined, so a failure may show at any later call, the ledger's commit included. If the statement was
 * for a single change, the error names it and pipeline_failed_tag() its transaction and table. */
#pragma once

#include "base/cores.h"
#include "proto/record.h"
#include "spoke/ledger.h"
#include "spoke/target.h"

typedef struct Applier Applier;

typedef enum {
    APPLY_COLLAPSED,        /* unless the table keeps its order */
    APPLY_INDEXED_IN_ORDER, /* but for tables in which each change would cost a scan */
    APPLY_IN_ORDER,
} ApplyMode;

Applier *applier_new(Ledger *ledger, size_t batch_bytes, Cores *cores);
void applier_free(Applier *applier);

/* An insert, update, delete or truncate that lies in `records`, of the transaction at `position`. The target must live
 * until the next flush. */
MUST_CHECK bool applier_take(Applier *applier, const Target *target, const Record *record, GBytes *records,
                             const Position *position, ApplyMode mode, GError **error);
/* Sends the batch. */
MUST_CHECK bool applier_flush(Applier *applier, GError **error);
/* Whether a batch has filled up since the last call. */
bool applier_was_full(Applier *applier);
