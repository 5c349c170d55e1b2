/* Named, ordered maps of bytes ("drawers") in one LMDB file, which takes no more than a bounded part of the heap. It
 * has one open transaction, and one thread at a time. Calls block. The file is made when the first drawer is opened.
 *
 * A failure sticks: from then on nothing is found or written, and row_store_check() tells of it. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct RowStore RowStore;
typedef struct StoreMap StoreMap;

enum {
    STORE_MAP_KEY_BYTES = 128
};

/* It holds what was last committed; or nothing, if that was damaged, or a transaction had outgrown the memory and was
 * cut off. */
RowStore *row_store_open(const char *directory, GError **error);
/* An empty one that is never synced, and is removed when it is closed. */
RowStore *row_store_open_scratch(const char *directory);
/* Gives up what was not committed. */
void row_store_close(RowStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowStore, row_store_close)

MUST_CHECK bool row_store_check(const RowStore *store, GError **error);
/* Returns once all is on disk. */
MUST_CHECK bool row_store_commit(RowStore *store, GError **error);
/* Whether it holds so much in memory that it should be committed soon. */
bool row_store_is_due(const RowStore *store);
/* Of its file; 0 if it has none. */
uint64_t row_store_bytes(const RowStore *store);

/* Makes it if it is missing. It lasts until it is dropped. */
StoreMap *row_store_map(RowStore *store, const char *name);
/* Drops each drawer whose name is not in that set; if it is empty, at once and with the file. */
void row_store_keep_only(RowStore *store, GHashTable *names);

/* What these find is borrowed until the store is next written to. Keys are not empty. */
bool store_map_get(StoreMap *map, Cursor key, Cursor *value);
/* Finds the first entry whose key is greater than `key`, or the very first if that is empty, and puts its key there. */
bool store_map_next(StoreMap *map, GString *key, Cursor *value);

/* Neither `key` nor `value` may be borrowed from the store. */
void store_map_put(StoreMap *map, Cursor key, Cursor value);
/* The same, unless it has that key; returns whether it had not. */
bool store_map_add(StoreMap *map, Cursor key, Cursor value);
void store_map_remove(StoreMap *map, Cursor key);
void store_map_empty(StoreMap *map);

static inline Cursor cursor_over_string(const GString *bytes)
{
    return cursor_over(bytes->str, bytes->len);
}
