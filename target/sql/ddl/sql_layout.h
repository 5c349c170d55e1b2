/* Builds and compares layouts, which say how a source's table lies on a SQL target. No I/O. */
#pragma once

#include "proto/message.h"
#include "target/sql/catalog/sql_names.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__SqlLayout, message_free)

/* The layout of the table as a spoke would create it, but with nothing marked as its own. Its columns are in the
 * table's order. It has no indexes. `definition` may be NULL. */
Pb__SqlLayout *sql_layout_new(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition);

/* NULL if there is none. */
Pb__SqlLayoutColumn *sql_layout_column(const Pb__SqlLayout *layout, uint32_t attnum);
/* The same column in `previous`. Columns are matched by attnum, or by name if the source has replaced the table. */
const Pb__SqlLayoutColumn *sql_layout_earlier_column(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout,
                                                     const Pb__SqlLayoutColumn *column);
/* Whether a column has that name in the catalog now. */
bool sql_layout_uses_name(const Dialect *dialect, const Pb__SqlLayout *layout, const char *name);

/* Whether the spoke has created the table with another primary key than `layout` needs. */
bool sql_layout_changes_key(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout);
/* Whether both have the same columns, with the same names and source types. */
bool sql_layout_keeps_columns(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout);
/* Whether the spoke has created a column with another type than `layout` needs. */
bool sql_layout_changes_types(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout);
