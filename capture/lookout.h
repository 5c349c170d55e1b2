/* Keeps a long read on the source from holding up the application. A read holds ACCESS SHARE, for which DDL and
 * TRUNCATE wait, and behind them every other statement on that table.
 *
 * It is a thread with a connection of its own, so it acts whatever the reader's thread is waiting for. */
#pragma once

#include "postgres/database.h"

typedef struct Lookout Lookout;

typedef enum {
    LOOKOUT_CANCEL_STATEMENT, /* that, or rarely the next one, then fails with QUERY_CANCELED */
    LOOKOUT_END_SESSION,      /* which also frees the locks of a transaction that is between statements */
} LookoutAction;

/* Takes over `watcher`, a connection of the reader's user. It cancels `reader_latch` when it has ended the session, or
 * can no longer watch. */
Lookout *lookout_start(const Database *reader, Latch *reader_latch, Database *watcher, LookoutAction action);
void lookout_free(Lookout *lookout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookout, lookout_free)

/* If the lookout has stopped the reader, replaces the reader's failure with the reason. */
void lookout_explain(const Lookout *lookout, GError **failure);
