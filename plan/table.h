/* Questions about one table of a plan: its columns, its leaves and its names. No I/O. */
#pragma once

#include "proto/record.h"

/* The column with that attnum, or its index. NULL or negative if rows do not carry it. */
Pb__Column *table_column(const Pb__Table *table, int64_t attnum);
int64_t table_find_column(const Pb__Table *table, uint32_t attnum);
/* Whether the same columns are its key, and allow NULLs or duplicates as they did. */
bool table_has_same_key(const Pb__Table *table, const Pb__Table *before);
/* Whether `column` is a generated column that rows do not carry. */
bool table_is_unsent_column(const Pb__Table *table, const char *column);
bool table_excludes(const Pb__Table *table, const char *column);
/* The entry of `map` for that column of the target, or NULL. */
const Pb__MappedColumn *table_mapped_column(const Pb__Table *table, const char *column);
/* Its exclusions, map and target name as text; empty if it has none. Targets store a hash of this text. */
char *table_mapping_text(const Pb__Table *table);

/* Changes whenever the table's definition does. Capture, hub and spoke get the same value. */
static inline uint64_t table_version(const Pb__Table *table)
{
    return table->structure ^ table->load_hash;
}

/* Whether it holds rows itself, unlike a partitioned table. Its other leaves are then children by inheritance. */
bool table_is_own_leaf(const Pb__Table *table);
/* Whether its unique indexes and NOT NULLs may not hold for its children. They do hold for a hypertable's chunks. */
bool table_has_unconstrained_children(const Pb__Table *table);
/* Whether a target can find the rows of that partition by its bounds, in order to delete them. */
bool table_can_delete_leaf(const Pb__Table *table, const Pb__Leaf *leaf);

/* The target's name for a table of the source, and the source's name for a spoke's table. Both borrow the strings. */
Pb__Alias table_target(const Pb__Table *table);
Pb__Alias table_source(const Pb__Table *table);
