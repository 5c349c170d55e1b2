/* Keeps a long read on the source from blocking the application. A read holds ACCESS SHARE. DDL and TRUNCATE wait for
 * that lock, and every other statement on the table then waits behind them.
 *
 * The watchdog has its own thread and connection, so it can act whatever the reader's thread is waiting for. */
#pragma once

#include "postgres/client/database.h"

typedef struct LockWatchdog LockWatchdog;

typedef enum {
    LOCK_WATCHDOG_CANCEL_STATEMENT, /* that statement, or rarely the next one, fails with QUERY_CANCELED */
    LOCK_WATCHDOG_END_SESSION,      /* also releases the locks of a transaction that is between statements */
} LockWatchdogAction;

/* Borrows `watcher`, a second connection of the reader's user. Cancels `reader_latch` if it can no longer watch. */
LockWatchdog *lock_watchdog_start(const Database *reader, Latch *reader_latch, Database *watcher,
                                  LockWatchdogAction action);
/* The watcher can then only be closed, unless the watchdog was stopped first. */
void lock_watchdog_free(LockWatchdog *watchdog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LockWatchdog, lock_watchdog_free)

/* Lets the watcher finish its statement, so that it can be used again. Fails if the watchdog has. */
MUST_CHECK bool lock_watchdog_stop(LockWatchdog *watchdog, GError **error);

/* The pid for which the watchdog has ended the reader's session, or is about to; otherwise 0. */
int lock_watchdog_waiter(const LockWatchdog *watchdog);
/* If the watchdog has stopped the reader, replaces the reader's failure with the reason. */
void lock_watchdog_explain(const LockWatchdog *watchdog, GError **failure);
