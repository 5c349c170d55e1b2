/* Decides which of a target's tables are renamed or dropped, as the source has. It recognises them by their OIDs on the
 * source. If another stored table has the new name, nothing is renamed, and that table is copied instead. */
#pragma once

#include "target/target.h"

/* All borrowed. */
typedef struct {
    const char *label; /* as stored */
    const StoredTableState *stored;
    const Pb__Table *table; /* with its new name */
} TableMove;

/* A driver's part. */
typedef struct {
    /* For a table that the source has dropped. Sets `*is_gone` unless the table stays on the target. */
    bool (*drop)(Target *target, const char *label, const StoredTableState *stored, bool *is_gone, GError **error);
    /* Whether the target can have the new name at all. NULL if it can have any. */
    bool (*accepts)(Target *target, const TableMove *move);
} TableMover;

/* For a driver's rename(). Drops tables, and returns a TableMove for each that the driver must rename. Several of those
 * may be swapping names. */
GArray *table_moves_plan(Target *target, const Pb__Cut *cut, GHashTable *stored, const TableMover *mover,
                         bool *has_changed, GError **error);
