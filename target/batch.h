/* Collapses many changes into a net effect for each row. No I/O.
 *
 * An effect remembers the identity that its row has on the target, and follows the row through changes of key, so that
 * deleting, then updating, then inserting gives what the changes would have given one by one. Without a firm key, a row
 * is known by all its columns, and rows that are alike stand for each other. */
#pragma once

#include "proto/record.h"
#include "target/postgres/table/relation.h"

typedef struct TableBatch TableBatch;

typedef struct Effect {
    RecordKind kind : 8; /* insert, update or delete; 0 for a row that came and went */
    bool is_deferred;    /* it must wait for an earlier batch; for the batch's owner to set */
    guint hash;
    const TableBatch *owner;
    struct Effect *twin; /* another with the same identity */
    Value *origin;       /* update and delete: the identity on the target, in the order of Target.identity */
    Value *row;          /* insert and update: the columns as they are now; absent if no update has told them */
} Effect;

struct TableBatch {
    const PgRelation *relation;
    GPtrArray *effects;
    bool *is_changed; /* for each column: by some update */

    GHashTable *by_identity;
    guint indexed; /* how many effects are in it; inserts join only when something has to be looked up */
    bool replaces; /* no computed column is taken to be unchanged */
};

typedef struct Batch Batch;

/* It is full once it takes `limit_bytes`, with the records that it holds. */
Batch *batch_new(size_t limit_bytes);
void batch_free(Batch *batch);

/* `change` points into `records`, which the batch keeps until it is cleared, as it does the pointer to `target`.
 * The batch must not be full. */
void batch_add(Batch *batch, const PgRelation *relation, RecordKind kind, const Change *change, GBytes *records);
bool batch_is_full(const Batch *batch);
/* How many effects it has; or 0 if its cost does not follow that, because it has to scan a table. */
size_t batch_effort(const Batch *batch);
/* Whether it has that effort, or is nearly full. */
bool batch_has_grown_to(const Batch *batch, size_t effect_count);
/* The tables that have effects: an array of TableBatch. */
const GPtrArray *batch_tables(const Batch *batch);
/* Fills `effects` with the table's of one kind: inserts in their order, and the others about as an index has them. */
void batch_select(const TableBatch *table, RecordKind kind, bool is_deferred, GPtrArray *effects);
/* How many of those effects, from `start` on, one statement can take: their rows are found in the same way. */
guint batch_count_alike(const GPtrArray *effects, guint start);
/* Whether the row of an update or delete has a key, and no NULL in it. */
bool effect_has_whole_key(const Effect *effect);
void batch_clear(Batch *batch);

/* Hashes of the table with the key that an effect's row has before and after, or without one with all its columns.
 */
typedef struct {
    guint from;
    guint to;
} RowHashes;

RowHashes effect_row_hashes(const Effect *effect);
