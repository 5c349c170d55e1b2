/* Keeps a long read on the source from holding up the application. A read holds ACCESS SHARE, for which DDL and
 * TRUNCATE wait, and behind them every other statement on that table.
 *
 * It is a thread with a connection of its own, so it acts whatever the reader's thread is waiting for. */
#pragma once

#include "postgres/client/database.h"

typedef struct LockWatchdog LockWatchdog;

typedef enum {
    LOCK_WATCHDOG_CANCEL_STATEMENT, /* that, or rarely the next one, then fails with QUERY_CANCELED */
    LOCK_WATCHDOG_END_SESSION,      /* which also frees the locks of a transaction that is between statements */
} LockWatchdogAction;

/* Takes over `watcher`, a connection of the reader's user. It cancels `reader_latch` when it has ended the session, or
 * can no longer watch. */
LockWatchdog *lock_watchdog_start(const Database *reader, Latch *reader_latch, Database *watcher,
                                  LockWatchdogAction action);
void lock_watchdog_free(LockWatchdog *watchdog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LockWatchdog, lock_watchdog_free)

/* If the lookout has stopped the reader, replaces the reader's failure with the reason. */
void lock_watchdog_explain(const LockWatchdog *watchdog, GError **failure);
