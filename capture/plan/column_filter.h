/* Decides which columns of a table are excluded, and which are overwritten by a `map`. No I/O.
 *
 * The configuration names columns, but DDL can rename them. So each such column is remembered by its number, together
 * with the names that it and its table had. It is sent in clear only if the configuration is edited while both still
 * have those names. `known` lists the columns that are remembered for a table. */
#pragma once

#include "base/error.h"
#include "proto/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__FilterGuard, message_free)

/* Adds copies of `columns`. One that was stored without its table's name gets `label`. */
void column_filter_add(Pb__FilterGuard *known, Pb__ExcludedColumn *const *columns, size_t count, const char *label);
/* Adds those of the table's columns that `entry` would exclude or overwrite. */
void column_filter_assume(Pb__FilterGuard *known, const Pb__Table *table, const Pb__TableSpec *entry);
/* The columns that a table of the last plan has excluded or overwritten. */
Pb__FilterGuard *column_filter_recall(const Pb__Table *before);
/* For FilterGuard.last_attnum. */
uint32_t column_filter_last_attnum(const Pb__Table *table);
/* For when no event tells the DDL since `known`. If a column has lost a name that the configuration lists, any new
 * column may have had that name for a while, and the catalog would not show it. So this adds the new columns. */
void column_filter_assume_renames(Pb__FilterGuard *known, const Pb__Table *table);

/* Fills in the table's `excluded` and `overwritten`, also if it fails. Fails with ERROR_CONFIG if the entry names a
 * column that the table lacks, excludes a part of the key, or would send a column that is remembered under other names.
 */
MUST_CHECK bool column_filter_decide(Pb__Table *table, const Pb__TableSpec *entry, const Pb__FilterGuard *known,
                                     GError **error);
