/* Finds the source's *plain* indexes: B-trees and hash indexes over columns, with no expression or condition. No I/O.
 */
#pragma once

#include "target/sql/ddl/sql_layout.h"

/* The indexes of the table's columns, in the index's order. NULL unless it is plain, and rows carry those columns. */
GArray *sql_plain_index_columns(const Pb__Table *table, const Pb__IndexDefinition *index);

/* Adds them to the table's layout. If the source enforces no key, it also adds one that finds rows. */
void sql_plain_indexes_add(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition,
                           Pb__SqlLayout *layout);
/* For a partial definition: adds those of `previous` that it does not drop. */
void sql_plain_indexes_keep(const Pb__SqlLayout *previous, const Pb__TableDefinition *partial, Pb__SqlLayout *layout);
