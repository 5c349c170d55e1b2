/* Reads one table of a snapshot. The table is locked only from the start of this until the reader starts over. */
#pragma once

#include "capture/snapshot/snapshot_reader.h"
#include "postgres/client/copy.h"
#include "proto/plan.pb-c.h"

typedef struct {
    SnapshotReader *reader;
    const Pb__Cut *cut;
    int64_t lock_wait_ms; /* how long all tables together may still wait for their locks */
    /* These two get the table's definition, and then its rows. */
    bool (*take_definition)(void *context, const Pb__TableDefinition *definition, GError **error);
    RowVisitor take_row;
    void *context;
} TableCopy;

/* If the table is busy, this sets `*busy_cause`, which names it, and succeeds. The visitors may then have got a part
 * of it. */
MUST_CHECK bool table_copy_run(TableCopy *copy, const Pb__Table *table, char **busy_cause, GError **error);
/* The cause for a table on which `holder` has a lock. */
char *table_copy_locked_cause(const Pb__Table *table, const char *holder);
