/* Without the event trigger, the log says nothing of a rewrite or a renamed label. The poll would find it only after
 * later changes have gone out. So the stream asks the catalog before it passes a change on. The catalog is ahead of the
 * stream, so what it does not show has not happened.
 *
 * With the trigger, it asks only for tables with excluded or mapped columns, in case the trigger was disabled.
 * Blocks, on a connection of its own that it opens when it first needs it. */
#pragma once

#include "capture/common/context.h"
#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

typedef struct CatalogProbe CatalogProbe;

/* Borrows both. */
CatalogProbe *catalog_probe_new(const CaptureContext *capture, Latch *latch);
void catalog_probe_free(CatalogProbe *probe);

/* Call it when pgoutput describes a relation, as it does after any DDL on it. */
void catalog_probe_forget(CatalogProbe *probe, uint32_t leaf);
/* Call it when the plan changes. */
void catalog_probe_replan(CatalogProbe *probe);

static inline bool catalog_probe_is_needed(const Pb__Plan *plan, const Pb__Table *table)
{
    return plan->log_oid == 0 ||
           ((table->routing->n_excluded > 0 || table->n_map > 0) && plan->trigger_versions[0] != '\0');
}

/* For a change that the transaction `xid` has made to a leaf of the table. Sets `*reason` if the plan may no longer
 * describe the leaf's rows, and otherwise to NO_LOAD. */
MUST_CHECK bool catalog_probe_ask(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf,
                                  uint32_t xid, Pb__LoadReason *reason, GError **error);

/* For any connection. Sets `*version` to that of the table's row in pg_class, or to 0 if its name or its columns are no
 * longer the plan's. */
MUST_CHECK bool catalog_probe_read_version(Database *database, const Pb__Table *table, int64_t *version,
                                           GError **error);
