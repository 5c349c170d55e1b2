/* Gives a table that exists the columns of its new layout. It compares that layout, the previous one and the catalog.
 * So it accepts a change that the site has made already, and drops only what a spoke has created. */
#pragma once

#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/ddl/sql_layout.h"
#include "target/sql/table/sql_table.h"

/* All borrowed. */
typedef struct {
    const Pb__Table *table;
    const Pb__SqlLayout *previous;
    Pb__SqlLayout *layout; /* from sql_layout_new(), with its indexes; gets its current names and owners */
    const SqlTableInfo *info;
    const Pb__TableDefinition *definition;
    bool is_loading; /* the rows need not be kept, so a column that needs another type is replaced */
} SqlColumnChange;

/* Adds the new columns, stores the layout, and leaves the rest pending. Returns the table's description, if it fits.
 * Sets `*needs_load` if the existing rows cannot get a new column's value. */
SqlTable *sql_columns_change(SqlTarget *target, const SqlColumnChange *change, bool *needs_load, GError **error);

/* Stores a copy of the layout, and makes the commit follow it. Returns the table's description, if it fits. */
SqlTable *sql_columns_use_layout(SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *layout,
                                 GError **error);
