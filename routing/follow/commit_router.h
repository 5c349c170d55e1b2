/* Takes a transaction's changes into the row store, and at its end judges each row that they have touched, or that
 * takes its spokes from such a row, on its state before and after. In between, a cascading key change can point a child
 * at someone else's parent. All that grows with the transaction is in the store. One thread. */
#pragma once

#include "routing/follow/stored_tables.h"
#include "routing/output/change_counts.h"

typedef struct CommitRouter CommitRouter;

/* Is given each change to a settled table, with all its columns, for the spokes that it concerns; those are none for a
 * row that is written and goes nowhere. Also a notice for each table that must await a load, with no spokes. */
typedef bool (*RecordSender)(void *context, const Record *record, SpokeSet set, CountKind kind, GError **error);

/* Borrows the keeper. */
CommitRouter *commit_router_new(StoredTables *tables, RecordSender courier, void *context);
void commit_router_free(CommitRouter *router);

/* An insert, update, delete, truncation or notice of a table that is kept. */
MUST_CHECK bool commit_router_take(CommitRouter *router, const Record *record, GError **error);
/* At the end of a transaction, and before the plan changes. */
MUST_CHECK bool commit_router_flush(CommitRouter *router, GError **error);
