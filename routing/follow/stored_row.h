/* The format of a row in the row store: the number of equal rows, as a varint, and then a value for each attnum from 1
 * on. So a column can be dropped or added without rewriting any row. No I/O. */
#pragma once

#include "proto/record.h"
#include "proto/trail.pb-c.h"

/* Replaces the contents of `out`. With a count of 0, it is left empty. */
void stored_row_write(GString *out, const Pb__Table *table, const Value *row, uint64_t count);
/* Returns the count. The row borrows from `bytes` and from `entry`. */
uint64_t stored_row_read(Cursor bytes, const Pb__Table *table, const Pb__RowStoreTable *entry, Value *row);

/* Changes whenever the stored rows may no longer match the table's. */
static inline uint64_t stored_version(const Pb__Table *table)
{
    return table->column_hash ^ table->load_hash;
}

/* After a table change from `before` to `table`: keeps the stored rows valid if possible, and otherwise gives the entry
 * a version that does not match. */
void stored_table_apply_change(Pb__RowStoreTable *entry, const Pb__Table *before, const Pb__Table *table);
/* Without a firm key, a row is stored under all its values. So rows that stay valid may need other keys. */
bool stored_table_needs_new_keys(const Pb__Table *before, const Pb__Table *table);
