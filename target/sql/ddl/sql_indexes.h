/* Works out the statements that give a table the indexes of its layout. Indexes are compared by their columns, so the
 * site's may serve too. Only one with a name of the spoke's own is ever dropped. No I/O.
 *
 * Each function adds its statements to `statements`. */
#pragma once

#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/ddl/sql_layout.h"
#include "target/sql/session/sql_target.h"

typedef enum {
    OBSOLETE_UNIQUE, /* those could refuse rows that the source has accepted */
    OBSOLETE_ALL,
} ObsoleteIndexes;

void sql_indexes_drop_obsolete(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *table,
                               ObsoleteIndexes which, GPtrArray *statements);
/* Only a table that the spoke has created gets indexes. */
void sql_indexes_create_missing(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *table,
                                GPtrArray *statements);
void sql_indexes_drop_on_column(const SqlTarget *target, const SqlTableInfo *table, const char *column,
                                GPtrArray *statements);

/* The first of the site's own indexes that has the column, or any column if that is NULL. NULL if there is none. */
const SqlIndexInfo *sql_indexes_find_sites(const SqlTarget *target, const SqlTableInfo *table, const char *column);
