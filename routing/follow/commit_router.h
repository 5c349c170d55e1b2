/* Takes a transaction's changes into the row store, and at its end judges each row that they have touched, or that
 * takes its spokes from such a row, on its state before and after. In between, a cascading key change can point a child
 * at someone else's parent. All that grows with the transaction is in the store. One thread. */
#pragma once

#include "routing/follow/stored_tables.h"
#include "routing/output/fanout.h"

typedef struct CommitRouter CommitRouter;

/* Borrows both. */
CommitRouter *commit_router_new(StoredTables *tables, Fanout *fanout);
void commit_router_free(CommitRouter *router);

/* An insert, update, delete, truncation or notice of a table that is kept. */
MUST_CHECK bool commit_router_take(CommitRouter *router, const Record *record, GError **error);
/* At the end of a transaction, and before the plan changes. */
MUST_CHECK bool commit_router_flush(CommitRouter *router, GError **error);
