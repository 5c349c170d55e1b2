/* A thread that does one piece of blocking work. */
#pragma once

#include "base/latch.h"

typedef struct Thread Thread;

/* It must fail once `latch` is cancelled. */
typedef bool (*ThreadMain)(void *context, Latch *latch, GError **error);

/* The work sleeps on `latch`. When it ends, `parent` is woken unless that is NULL. Both must outlive the thread. */
Thread *thread_start(const char *name, ThreadMain work, void *context, Latch *latch, Latch *parent);
/* Cancels the work and waits for it. Afterwards the latch can be used for another thread. */
void thread_free(Thread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thread, thread_free)

bool thread_has_ended(const Thread *thread);
/* Fails with the work's error, if it has ended with one. */
MUST_CHECK bool thread_check(const Thread *thread, GError **error);
