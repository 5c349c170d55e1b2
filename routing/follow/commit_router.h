/* Routes the tables whose changes cannot be routed one by one: dependent tables, and tables whose old rows are not in
 * the log. One thread.
 *
 * Each change is written to the row store. At the commit, each changed row is routed by its state before and after the
 * transaction, and so is each row whose anchor has moved. States in between are ignored: during a cascading key change,
 * a child can point at another row's parent. Everything that grows with the transaction is in the store. */
#pragma once

#include "routing/follow/stored_tables.h"
#include "routing/output/fanout.h"

typedef struct CommitRouter CommitRouter;

/* Borrows both. */
CommitRouter *commit_router_new(StoredTables *tables, Fanout *fanout);
void commit_router_free(CommitRouter *router);

/* Takes an insert, update, delete, truncation or RECORD_NEEDS_LOAD of a table that belongs in the row store. */
MUST_CHECK bool commit_router_take(CommitRouter *router, const Record *record, GError **error);
/* Routes what it has taken. Call it at the end of a transaction, and before the plan changes. */
MUST_CHECK bool commit_router_flush(CommitRouter *router, GError **error);
