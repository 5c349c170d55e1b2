/* The rows of a snapshot that the hub keeps for one spoke, instead of sending them. Unlike a trail, they can be read
 * many times, table by table. One thread adds rows. Any thread may read a table that has ended. All calls block. */
#pragma once

#include "base/latch.h"
#include "trail/block_builder.h"

typedef struct KeptRows KeptRows;

/* Its file in `directory` has no name, and goes with the last reference. */
KeptRows *kept_rows_new(const char *directory);
KeptRows *kept_rows_ref(KeptRows *kept);
void kept_rows_unref(KeptRows *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeptRows, kept_rows_unref)

/* Adds an insert record. A failure shows when its table ends. */
void kept_rows_add(KeptRows *kept, BlockEncoder *encoder, Cursor record);
/* The records since the last end are that table's. Sets `*bytes` to their compressed size. */
MUST_CHECK bool kept_rows_end_table(KeptRows *kept, BlockEncoder *encoder, uint32_t table, uint64_t *bytes,
                                    GError **error);
/* Of all tables. For any thread. */
uint64_t kept_rows_bytes(const KeptRows *kept);

/* Fails with ERROR_RETRY if that table has not ended, or when `latch` is cancelled. */
MUST_CHECK bool kept_rows_visit(KeptRows *kept, uint32_t table, Latch *latch, RecordVisitor visit, void *context,
                                GError **error);
