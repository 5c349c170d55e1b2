/* Without the event trigger, the log says nothing of a rewrite or a renamed label, and the poll finds it only after
 * later changes have gone out. So before those pass, the stream asks the catalog, which is ahead of it: what that does
 * not show has not happened. Blocks, on a connection of its own that it opens when it first needs it. */
#pragma once

#include "capture/site.h"
#include "postgres/database.h"
#include "proto/plan.pb-c.h"

typedef struct CatalogProbe CatalogProbe;

/* Borrows both. */
CatalogProbe *catalog_probe_new(const CaptureSite *site, Latch *latch);
void catalog_probe_free(CatalogProbe *probe);

/* Call it when pgoutput describes a relation, as it does after any DDL on it. */
void catalog_probe_forget(CatalogProbe *probe, uint32_t leaf);
/* And this one when the plan changes. */
void catalog_probe_replan(CatalogProbe *probe);

/* For a change that the transaction `xid` has made to a leaf of the table. Sets `*doubt` to a constant text that says
 * why the plan may no longer describe its rows, or to NULL. */
MUST_CHECK bool catalog_probe_ask(CatalogProbe *probe, const Pb__Table *table, uint32_t leaf, uint32_t xid,
                                  const char **doubt, GError **error);
