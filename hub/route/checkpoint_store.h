/* Stores the last checkpoint of each source, in LMDB. Thread-safe; calls block. */
#pragma once

#include "base/error.h"
#include "proto/trail.pb-c.h"

typedef struct CheckpointStore CheckpointStore;

CheckpointStore *checkpoint_store_open(const char *directory, GError **error);
void checkpoint_store_close(CheckpointStore *store);

/* Returns an empty checkpoint if the source has none yet. Its position is never NULL. */
Pb__Checkpoint *checkpoint_store_read(CheckpointStore *store, const char *source, GError **error);
/* Sets the checkpoint's format, and returns when it is on disk. */
MUST_CHECK bool checkpoint_store_write(CheckpointStore *store, const char *source, Pb__Checkpoint *checkpoint,
                                       GError **error);
