/* Writes changes to the target, within the ledger's transaction: collapsed into batches, or one by one.
 *
 * Statements are pipelined, so a failure may show at any later call, the ledger's commit included. If the statement was
 * for a single change, the error names it and pipeline_failed_tag() its transaction and table. */
#pragma once

#include "target/batch.h"
#include "target/postgres/session/pg_target.h"

typedef struct Applier Applier;

typedef enum {
    APPLY_COLLAPSED,        /* unless the table keeps its order */
    APPLY_INDEXED_IN_ORDER, /* but for tables in which each change would cost a scan */
    APPLY_IN_ORDER,
} ApplyMode;

/* An insert, update, delete or truncate. All borrowed; the target must live until the next flush. */
typedef struct {
    const PgRelation *relation;
    const Record *record;
    GBytes *records;          /* that it lies in */
    const Position *position; /* of its transaction */
    bool replaces;            /* as an update, it computes every column of a map anew */
} Incoming;

Applier *applier_new(Target *target, size_t batch_bytes);
void applier_set_ledger(Applier *applier, Target *target);
void applier_free(Applier *applier);

/* Sends nothing if the change is one to collapse, and the batch is not yet full. */
MUST_CHECK bool applier_take(Applier *applier, const Incoming *incoming, ApplyMode mode, GError **error);
/* Whether a change to that table gets a statement of its own. */
bool applier_goes_alone(const PgRelation *relation, ApplyMode mode);
/* Sends the batch. */
MUST_CHECK bool applier_flush(Applier *applier, GError **error);
/* Whether a batch has filled up since the last call. */
bool applier_was_full(Applier *applier);

Batch *applier_batch(const Applier *applier);
void applier_swap_batches(Applier *one, Applier *other);
/* Sends those of the batch's effects that are deferred, or the others, and leaves it as it is. */
MUST_CHECK bool applier_send_part(Applier *applier, bool is_deferred, GError **error);

/* Sends `change` alone, in the place of `incoming`, and waits for it. If the target refuses it, this sets `*refusal`
 * and the connection's SQLSTATE, and succeeds; then give up, or call applier_undo(). */
MUST_CHECK bool applier_try(Applier *applier, const Incoming *incoming, RecordKind kind, const Change *change,
                            GError **refusal, GError **error);
MUST_CHECK bool applier_undo(Applier *applier, GError **error);
