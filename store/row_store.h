/* The hub's row store: named, ordered maps of bytes in one LMDB file. It uses a bounded amount of heap. It always has
 * one open transaction, and is used by one thread at a time. Calls block. The file is made with the first map.
 *
 * After a failure, nothing more is found or written, and row_store_check() returns the error. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct RowStore RowStore;
typedef struct StoreMap StoreMap;

enum {
    STORE_MAP_KEY_BYTES = 128
};

/* It holds what was last committed. It is empty if that is damaged, or if a transaction too large for memory was
 * interrupted. */
RowStore *row_store_open(const char *directory, GError **error);
/* An empty one that is never synced, and is removed when it is closed. */
RowStore *row_store_open_scratch(const char *directory);
/* Discards what was not committed. */
void row_store_close(RowStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowStore, row_store_close)

MUST_CHECK bool row_store_check(const RowStore *store, GError **error);
/* Returns once all is on disk. */
MUST_CHECK bool row_store_commit(RowStore *store, GError **error);
/* Whether it holds so much in memory that it should be committed soon. */
bool row_store_is_due(const RowStore *store);
/* The size of its file; 0 if it has none. */
uint64_t row_store_bytes(const RowStore *store);

/* Creates the map if it is missing. The pointer is valid until the map is dropped. */
StoreMap *row_store_map(RowStore *store, const char *name);
/* Drops each map whose name is not in that set. If the set is empty, removes the file at once. */
void row_store_keep_only(RowStore *store, GHashTable *names);

/* A value that these find is valid until the next write to the store. Keys are never empty. */
bool store_map_get(StoreMap *map, Cursor key, Cursor *value);
/* Advances `key` to the next entry, or to the first if `key` is empty. */
bool store_map_next(StoreMap *map, GString *key, Cursor *value);

/* Neither `key` nor `value` may be borrowed from the store. */
void store_map_put(StoreMap *map, Cursor key, Cursor value);
/* The same, unless the key exists. Returns whether it has added it. */
bool store_map_add(StoreMap *map, Cursor key, Cursor value);
void store_map_remove(StoreMap *map, Cursor key);
void store_map_empty(StoreMap *map);

static inline Cursor cursor_over_string(const GString *bytes)
{
    return cursor_over(bytes->str, bytes->len);
}
