/* A thread that does one piece of blocking work. */
#pragma once

#include "base/latch.h"

typedef struct Worker Worker;

/* It must fail once `latch` is cancelled. */
typedef bool (*Work)(void *context, Latch *latch, GError **error);

/* The work sleeps on `latch`. When it ends, `parent` is woken unless that is NULL. Both must outlive the worker. */
Worker *worker_start(const char *name, Work work, void *context, Latch *latch, Latch *parent);
/* Cancels the work, waits for it, and leaves the latch fit for another worker. */
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

bool worker_has_ended(const Worker *worker);
/* Fails with the work's error, if it has ended with one. */
MUST_CHECK bool worker_check(const Worker *worker, GError **error);
