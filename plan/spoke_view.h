/* A table as its spokes get it: under its target's name, and without the columns that are withheld. No I/O. */
#pragma once

#include "proto/record.h"

/* A copy that has nothing of rules or of the source's catalog either. */
Pb__Table *spoke_view_of_table(const Pb__Table *table);

/* NULL if rows do not carry one of that number. */
Pb__Column *table_column(const Pb__Table *table, int64_t attnum);
/* Whether it is a generated column that rows do not carry. */
bool table_lacks_values(const Pb__Table *table, const char *column);
bool table_excludes(const Pb__Table *table, const char *column);
/* The entry of its map for that column of the target, or NULL. */
const Pb__MappedColumn *table_mapped_column(const Pb__Table *table, const char *column);

/* Changes with anything that the catalog tells of it, at both ends alike. */
static inline uint64_t table_version(const Pb__Table *table)
{
    return table->structure ^ table->load_hash;
}

/* Whether it holds rows itself, as a partitioned table does not. Any other leaves are then children by inheritance. */
bool table_is_own_leaf(const Pb__Table *table);
/* Whether it has children whose rows need not obey its unique indexes and NOT NULLs. A hypertable's chunks do. */
bool table_has_unconstrained_children(const Pb__Table *table);
/* Whether a target can find the rows of that partition by its bounds. */
bool table_can_vacate(const Pb__Table *table, const Pb__Leaf *leaf);
/* All that decides what its targets hold of a row; empty if that is the row as it is. Targets store a hash of it. */
char *table_mapping_words(const Pb__Table *table);

/* Of a source's table. Borrows. */
Pb__Alias table_target(const Pb__Table *table);
/* Of a table in a spoke's trail: its name in the file, by which the hub and the operator know it. Borrows. */
Pb__Alias table_source(const Pb__Table *table);

/* Takes withheld columns out of the records of a plan's tables. */
typedef struct Projection Projection;

/* Borrows the plan. */
Projection *projection_new(const Pb__Plan *plan);
void projection_free(Projection *projection);

/* Closes up a row of the plan's table `index`, and returns how many values are left. */
size_t projection_row(const Projection *projection, uint32_t index, Value *row);
/* An insert, update or delete of one of the plan's tables: itself, or a copy that is valid until the next call. */
const Record *projection_record(Projection *projection, const Record *record, GError **error);
