/* A row as the row store has it: how many there are alike, as a varint, and a value for each attnum from 1 on. So a
 * column can be dropped or added without a row being written. No I/O. */
#pragma once

#include "proto/record.h"
#include "proto/trail.pb-c.h"

/* Replaces the contents of `out`. With a count of 0 that is nothing. */
void stored_row_write(GString *out, const Pb__Table *table, const Value *row, uint64_t count);
/* Returns the count. The row borrows from `bytes` and from `kept`. */
uint64_t stored_row_read(Cursor bytes, const Pb__Table *table, const Pb__RowStoreTable *entry, Value *row);

/* Changes whenever rows that were kept may no longer be the table's. */
static inline uint64_t stored_version(const Pb__Table *table)
{
    return table->column_hash ^ table->load_hash;
}

/* Has the rows that were kept of `before` go on under its amendment, `table`, if they can. */
void stored_table_apply_change(Pb__RowStoreTable *entry, const Pb__Table *before, const Pb__Table *table);
