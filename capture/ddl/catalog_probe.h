/* Without the event trigger, the log says nothing of a rewrite or a renamed label, and the poll finds it only after
 * later changes have gone out. So before those pass, the stream asks the catalog, which is ahead of it: what that does
 * not show has not happened. Blocks, on a connection of its own that it opens when it first needs it.
 *
 * With the trigger, it asks only for a table that withholds or maps columns, since the trigger may have been disabled.
 */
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
/* And this one when the plan changes. */
void catalog_probe_replan(CatalogProbe *probe);

/* Notes in a new plan how the event triggers stand. */
MUST_CHECK bool catalog_probe_read_triggers(Database *database, Pb__Plan *plan, GError **error);

static inline bool catalog_probe_is_needed(const Pb__Plan *plan, const Pb__Table *table)
{
    return plan->log_oid == 0 ||
           ((table->routing->n_excluded > 0 || table->n_map > 0) && plan->trigger_versions[0] != '\0');
}

/* For a change that the transaction `xid` has made to a leaf of the plan's table. Sets `*doubt` to the reason why the
 * plan may no longer describe its rows, or to NO_LOAD. */
MUST_CHECK bool catalog_probe_ask(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf,
                                  uint32_t xid, Pb__LoadReason *doubt, GError **error);
