/* Applies changes to a target, within its transaction: collapsed into batches, or one by one.
 *
 * A failure may show at any later call, including the commit. If the write was for a single change, the error names
 * that change, and so does the driver's failure(). */
#pragma once

#include "target/target.h"

typedef enum {
    APPLY_COLLAPSED,        /* unless the table keeps its order */
    APPLY_INDEXED_IN_ORDER, /* one by one, except in tables where each change would cost a scan */
    APPLY_IN_ORDER,
} ApplyMode;

/* An insert, update, delete or truncate. All borrowed; `target_table` must live until the next flush. */
typedef struct {
    const TargetTable *target_table;
    const Record *record;
    GBytes *records;          /* the block that the record lies in */
    const Position *position; /* of its transaction */
    bool replaces;            /* as in TableBatch */
} IncomingChange;

/* Sets the subject and the hints of the label for a change that is written alone, as `kind`. */
typedef void (*ChangeWording)(void *context, const IncomingChange *incoming, RecordKind kind, WriteLabel *label);

typedef struct {
    Target *target;
    ChangeWording word; /* a spoke's, unless the caller replaces these two */
    void *word_context;
    Batch *batch;  /* the caller may exchange it for an empty one */
    bool was_full; /* set when a full batch has been sent; the caller clears it */
    Batch *single; /* for a change that is written alone */
    Change change;
} Applier;

Applier *applier_new(Target *target, size_t batch_bytes);
void applier_free(Applier *applier);

/* Adds the change to the batch, or writes it alone. Writes the batch first if that is full. */
MUST_CHECK bool applier_add(Applier *applier, const IncomingChange *incoming, ApplyMode mode, GError **error);
/* Writes the batch, and empties it. */
MUST_CHECK bool applier_flush(Applier *applier, GError **error);
bool applier_writes_alone(const TargetTable *target_table, ApplyMode mode);

/* Writes `change` alone, in place of `incoming`, under a savepoint, and waits for it. If the target refuses it, this
 * sets `*refusal` and succeeds. The caller must then give up, or call applier_undo(). */
MUST_CHECK bool applier_try(Applier *applier, const IncomingChange *incoming, RecordKind kind, const Change *change,
                            GError **refusal, GError **error);
/* The same for a batch of updates. */
MUST_CHECK bool applier_try_batch(Applier *applier, Batch *batch, GError **refusal, GError **error);
MUST_CHECK bool applier_undo(Applier *applier, GError **error);

/* How an error names `change`, if it is written alone in place of `incoming`. */
WriteLabel applier_label(const Applier *applier, const IncomingChange *incoming, RecordKind kind, const Change *change);
void write_label_clear(WriteLabel *label);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WriteLabel, write_label_clear)

extern const WriteLabel BATCH_LABEL;
