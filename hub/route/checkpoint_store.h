/* The hub's durable state, in LMDB: a checkpoint for each source. Thread-safe; calls block. */
#pragma once

#include "base/error.h"
#include "proto/trail.pb-c.h"

typedef struct CheckpointStore CheckpointStore;

CheckpointStore *checkpoint_store_open(const char *directory, GError **error);
void checkpoint_store_close(CheckpointStore *store);

/* An empty one if the source has none yet. Its position is never NULL. */
Pb__Checkpoint *checkpoint_store_read(CheckpointStore *store, const char *source, GError **error);
/* Returns once it is on disk. Sets the format. */
MUST_CHECK bool checkpoint_store_write(CheckpointStore *store, const char *source, Pb__Checkpoint *checkpoint,
                                       GError **error);
