/* The hub's durable state, in LMDB: a checkpoint for each source. Thread-safe; calls block. */
#pragma once

#include "base/error.h"
#include "proto/trail.pb-c.h"

typedef struct Store Store;

Store *store_open(const char *directory, GError **error);
void store_close(Store *store);

/* An empty one if the source has none yet. Its position is never NULL. */
Pb__Checkpoint *store_read(Store *store, const char *source, GError **error);
/* Returns once it is on disk. Sets the format. */
MUST_CHECK bool store_write(Store *store, const char *source, Pb__Checkpoint *checkpoint, GError **error);
