/* What a thread sleeps on. Other threads wake it so that it checks its conditions again, or cancel its work. A wake-up
 * carries no information and may be spurious: check the condition, wait, and check again. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    WAIT_FOREVER = -1
};

typedef struct Latch Latch;

Latch *latch_new(void);
void latch_free(Latch *latch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Latch, latch_free)

/* Safe from any thread, and from a signal handler. */
void latch_wake(Latch *latch);
void latch_cancel(Latch *latch);
/* Undoes a cancellation, for the next piece of work. */
void latch_resume(Latch *latch);

/* Fails with ERROR_RETRY once cancelled. */
MUST_CHECK bool latch_check(const Latch *latch, GError **error);
bool latch_is_cancelled(const Latch *latch);

/* Sleeps until woken, or for `timeout_ms`. Fails as latch_check() does. */
MUST_CHECK bool latch_wait(Latch *latch, int64_t timeout_ms, GError **error);
/* The same, but also returns when `fd` has one of the poll() `events`. */
MUST_CHECK bool latch_wait_socket(Latch *latch, int fd, short events, int64_t timeout_ms, GError **error);
/* Sleeps the whole time, unless cancelled. */
MUST_CHECK bool latch_sleep(Latch *latch, int64_t duration_ms, GError **error);
