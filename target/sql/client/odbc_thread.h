/* The thread on which all calls of one OdbcSession run.
 *
 * ODBC cannot wait for a latch, and SQLCancel() needs a server that answers. So the caller waits for this thread, and
 * can give it up. The thread then finishes its call whenever the driver returns, rolls back, and frees the session.
 *
 * Between calls the thread pings every 15 seconds. So a server can take a longer silence for a client that has gone. */
#pragma once

#include "base/latch.h"
#include "target/sql/client/odbc_session.h"

typedef struct OdbcThread OdbcThread;

typedef struct {
    int64_t after_cancel_ms; /* how long to go on waiting once the latch is cancelled */
    int64_t timeout_ms;      /* 0 for none */
} OdbcWait;

/* Takes over `session`. The caller may use its request and reply between calls. */
OdbcThread *odbc_thread_start(OdbcSession *session);
/* Closes the session. Waits for that only briefly. */
void odbc_thread_stop(OdbcThread *thread);

/* Returns false if the call has not ended in time. Then the session must not be touched again: stop the thread. */
MUST_CHECK bool odbc_thread_call(OdbcThread *thread, OdbcCall call, const Latch *latch, OdbcWait wait);
