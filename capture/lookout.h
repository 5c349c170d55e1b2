/* Keeps a long read on the source from holding up the application. A read holds ACCESS SHARE, for which DDL and
 * TRUNCATE wait, and behind them every other statement on that table. */
#pragma once

#include "postgres/database.h"

/* Asks through `watcher` whether the backend with that process id has kept a statement waiting for too long. */
MUST_CHECK bool lookout_ask(Database *watcher, int backend, bool *is_in_the_way, GError **error);

/* A thread that keeps asking, and cancels the reader's statement when it is in the way: that, or rarely the next one,
 * then fails with QUERY_CANCELED. If the thread can no longer ask, it cancels the reader's latch. */
typedef struct Lookout Lookout;

/* Borrows both connections, which are of one user, and has `watcher` and its latch to itself. */
Lookout *lookout_start(const Database *reader, Database *watcher);
void lookout_free(Lookout *lookout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookout, lookout_free)
