/* Without the event trigger, the log says nothing of a rewrite or a renamed label, and too little of a changed column.
 * The poll would find them only after later changes have gone out. So the stream asks the catalog before it passes a
 * change on. The catalog is ahead of the stream, so what it does not show has not happened.
 *
 * With the trigger, it asks about columns if the server may skip the trigger. For tables with excluded or mapped
 * columns, it also asks whether the trigger was disabled.
 * Blocks, on a connection of its own that it opens when it first needs it. */
#pragma once

#include "capture/common/context.h"
#include "capture/ddl/leaf_layout.h"

typedef struct CatalogProbe CatalogProbe;

/* Borrows both. */
CatalogProbe *catalog_probe_new(const CaptureContext *capture, Latch *latch);
void catalog_probe_free(CatalogProbe *probe);

/* Lends its connection, which must be left outside a transaction. */
Database *catalog_probe_connect(CatalogProbe *probe, GError **error);
/* Call it when the plan changes. */
void catalog_probe_replan(CatalogProbe *probe);

/* A change that the transaction `xid` has made to a leaf of the table. */
typedef struct {
    const Pb__Plan *plan;
    const Pb__Table *table;
    uint32_t leaf;
    uint32_t xid;
    const GArray *columns; /* LoggedColumns */
} ProbedChange;

typedef struct {
    Pb__LoadReason reason;  /* why the plan's table cannot take the leaf's rows, or NO_LOAD */
    LeafLayout *layout;     /* the caller's to free; NULL unless it can take them, and the names may have changed */
    bool is_table_outdated; /* it may be able to take them once it has the catalog's columns */
} ProbeAnswer;

/* Call it with the `reason` that the names and types of the columns give. The answer holds until the plan changes, or
 * until pgoutput describes the leaf again, as it does after any DDL on it. */
MUST_CHECK bool catalog_probe_ask(CatalogProbe *probe, const ProbedChange *change, ProbeAnswer *answer, GError **error);
/* For each change without the event trigger. Sets `*reason` if a label of the table's enums was renamed since the plan.
 * `*checked` starts as 0 for each plan, and saves comparing the same labels again. */
MUST_CHECK bool catalog_probe_check_labels(CatalogProbe *probe, const Pb__Table *table, uint32_t xid, uint64_t *checked,
                                           Pb__LoadReason *reason, GError **error);

/* For any connection. Sets `*version` to that of the table's row in pg_class, or to 0 if its name or its columns are no
 * longer the plan's. */
MUST_CHECK bool catalog_probe_read_version(Database *database, const Pb__Table *table, int64_t *version,
                                           GError **error);
