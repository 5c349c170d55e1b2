/* Decides which of a table's columns no spoke gets, and which a map overwrites. No I/O.
 *
 * The file goes by names, which DDL can move. So each such column is remembered by its number, with the names that it
 * and its table had. Only an edit of the file while both still have those names has it sent as it is. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Adds copies of `columns` to the `withheld` of `memory`. One that was stored without its table's name gets `label`. */
void column_filter_add(Pb__Table *memory, Pb__ExcludedColumn *const *columns, size_t count, const char *label);
/* Adds those of the table's columns that `entry` would withhold or overwrite. */
void column_filter_assume(Pb__Table *memory, const Pb__Table *table, const Pb__TableSpec *entry);
/* A memory of the columns that a table of the last plan has withheld or overwritten. */
Pb__Table *column_filter_recall(const Pb__Table *before);

/* Fills in the table's `withheld` and `overwritten`, also if it fails.
 * Fails with ERROR_CONFIG if the entry names a column that the table lacks, withholds a part of the key, or would send
 * a column that has been renamed or has come from another entry. */
MUST_CHECK bool column_filter_decide(Pb__Table *table, const Pb__TableSpec *entry, const Pb__Table *memory,
                                     GError **error);
