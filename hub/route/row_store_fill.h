/* Fills the row store from a cut's snapshot, on the thread that routes, which so stands at the cut meanwhile. */
#pragma once

#include "routing/follow/stored_tables.h"
#include "trail/receiver.h"

typedef struct {
    StoredTables *keeper;
    TrailReceiver *receiver; /* of the snapshot; NULL if capture is away */
    ZSTD_DCtx *decompressor;
    bool (*await_room)(void *context, GError **error);
    void *context;
} RowStoreFill;

/* A snapshot that breaks off, or is no longer to be had, is no failure: its tables stay unseeded. */
MUST_CHECK bool row_store_fill(const RowStoreFill *seeding, GError **error);
