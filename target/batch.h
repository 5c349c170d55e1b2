/* Collapses many changes into one net *effect* for each row. No I/O.
 *
 * An effect remembers the identity that its row has on the target, even if the row's key changes later in the batch.
 * So writing the deletes, then the updates, then the inserts gives the same result as the changes one by one. If the
 * source does not enforce a key, a row is identified by all its columns, and equal rows are interchangeable. */
#pragma once

#include "proto/record.h"
#include "target/table.h"

typedef struct TableBatch TableBatch;

typedef struct Effect {
    RecordKind kind : 8; /* insert, update or delete; 0 for a row that was inserted and deleted again */
    bool has_moved;      /* an update has given its row another key */
    bool is_deferred;    /* it must wait for an earlier batch: see apply/row_overlap.h */
    guint hash;
    const TableBatch *owner;
    struct Effect *twin; /* another effect with the same identity */
    Value *origin;       /* update and delete: the row's identity on the target, as TargetTable.identity orders it */
    Value *row;          /* insert and update: the newest values; absent where no update has sent one */
    Value *expected;     /* with `compares_old_values`, for an update or delete: those that the target must have */
} Effect;

struct TableBatch {
    const TargetTable *target_table;
    GPtrArray *effects;
    bool *is_changed; /* for each column: whether some update changes it */
    GHashTable *by_identity;
    guint indexed;        /* how many effects are in by_identity; inserts are added only when a row is looked up */
    bool replaces;        /* updates compute every column of a map, even if its inputs have not changed */
    bool is_simultaneous; /* a unique value that one update gives up must be free for all the others */
};

typedef enum {
    BATCH_READY, /* all effects, unless some are deferred */
    BATCH_DEFERRED,
} BatchPart;

typedef struct Batch Batch;

/* The batch is full once it takes `limit_bytes`, including the records that it refers to. */
Batch *batch_new(size_t limit_bytes);
void batch_free(Batch *batch);
void batch_clear(Batch *batch);

/* The batch must not be full. `change` points into `records`. The batch refers to `records` and `target_table` until it
 * is cleared. */
void batch_add(Batch *batch, const TargetTable *target_table, RecordKind kind, const Change *change, GBytes *records);

/* Adds an update of a row that no earlier one has changed, whatever key that one gave its row. Do not mix this with
 * batch_add(). */
void batch_add_simultaneous(Batch *batch, const TargetTable *target_table, const Change *change, GBytes *records);
/* Whether the update or delete gives up a key that an update in the batch has given to its row. */
bool batch_has_moved_row(Batch *batch, const TargetTable *target_table, RecordKind kind, const Change *change);

/* Whether the old values of a change differ from what an earlier one has left. It cannot be written then. */
bool batch_contradicts_itself(const Batch *batch);
bool batch_is_full(const Batch *batch);
/* The number of effects. 0 if writing the batch scans a table, since its cost then does not depend on that number. */
size_t batch_effort(const Batch *batch);
/* Whether it has reached that effort, or is nearly full. */
bool batch_has_grown_to(const Batch *batch, size_t effort);
/* A TableBatch for each table that has effects. */
const GPtrArray *batch_tables(const Batch *batch);

/* `effects` are of one table and one kind, and their rows can all be found in the same way. It is never empty. */
typedef bool (*EffectsVisitor)(void *context, const GPtrArray *effects, GError **error);
/* Visits the effects in the order in which they must be written. Updates and deletes are roughly in index order. */
MUST_CHECK bool batch_visit(const Batch *batch, BatchPart part, EffectsVisitor visit, void *context, GError **error);

/* For an update or delete: whether the row has a key, with no NULL in it. */
bool effect_has_whole_key(const Effect *effect);

/* Hashes of the table and the row's key, before and after an effect. Without a key, all columns count. */
typedef struct {
    guint from;
    guint to;
} RowHashes;

RowHashes effect_row_hashes(const Effect *effect);
