#include "ingest/read/spill_map.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

/* One transaction that never commits: SQLite writes pages only when its cache is full. */
static const char SETUP_SQL[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -8192;"
                                "BEGIN; CREATE TABLE item (key INTEGER PRIMARY KEY, value BLOB)";

enum {
    ITEM_OVERHEAD_BYTES = 64, /* its header, and its share of the allocator and the hash table */
    RESERVED_KEY_BITS = 48,
};

typedef struct {
    uint64_t key;
    size_t length;
    bool is_on_disk;
    bool is_changed;
    uint64_t value[];
} Item;

struct SpillMap {
    char *path;
    size_t memory_bytes;
    size_t used_bytes;
    GHashTable *items; /* a set of Item, by the key that each starts with */
    uint64_t reserved_ranges;
    sqlite3 *database; /* NULL while nothing is on disk */
    sqlite3_stmt *select;
    sqlite3_stmt *replace;
    sqlite3_stmt *delete;
    uint64_t disk_count;
    GError *failure;
};

/* g_int64_hash() would give the same result for many keys of changes. */
static guint hash_key(const void *key)
{
    return (guint)((*(const uint64_t *)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static void remove_file(SpillMap *map)
{
    g_clear_pointer(&map->select, sqlite3_finalize);
    g_clear_pointer(&map->replace, sqlite3_finalize);
    g_clear_pointer(&map->delete, sqlite3_finalize);
    g_clear_pointer(&map->database, sqlite3_close);
    unlink(map->path);
}

SpillMap *spill_map_new(const char *directory, size_t memory_bytes)
{
    SpillMap *map = g_new0(SpillMap, 1);

    map->path = g_build_filename(directory, "pending.sqlite", NULL);
    map->memory_bytes = memory_bytes;
    map->items = g_hash_table_new_full(hash_key, g_int64_equal, g_free, NULL);
    remove_file(map);
    return map;
}

void spill_map_free(SpillMap *map)
{
    remove_file(map);
    g_hash_table_unref(map->items);
    g_clear_error(&map->failure);
    g_free(map->path);
    g_free(map);
}

bool spill_map_check(const SpillMap *map, GError **error)
{
    return map->failure == NULL || error_copy(error, map->failure);
}

static bool succeeds(SpillMap *map, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && map->failure == NULL) {
        const int cause = sqlite3_system_errno(map->database);
        const bool is_full = status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT;
        error_set(&map->failure, is_full ? ERROR_FULL : ERROR_PROBLEM, "could not keep pending changes in %s: %s",
                  map->path, cause != 0 ? g_strerror(cause) : sqlite3_errstr(status));
        error_hint(&map->failure, "data_dir must be writable, and have room for the feed's largest transaction");
    }
    return map->failure == NULL;
}

static bool prepare(SpillMap *map, const char *sql, sqlite3_stmt **statement)
{
    return succeeds(map, sqlite3_prepare_v2(map->database, sql, -1, statement, NULL));
}

static bool make_file(SpillMap *map)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    /* SQLite would let others read the rows. */
    const int fd = open(map->path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0) {
        return error_from_errno(&map->failure, "could not keep pending changes in %s", map->path);
    }
    close(fd);
    return succeeds(map, sqlite3_open_v2(map->path, &map->database, flags, NULL)) &&
           succeeds(map, sqlite3_exec(map->database, SETUP_SQL, NULL, NULL, NULL)) &&
           prepare(map, "SELECT value FROM item WHERE key = ?1", &map->select) &&
           prepare(map, "REPLACE INTO item VALUES (?1, ?2)", &map->replace) &&
           prepare(map, "DELETE FROM item WHERE key = ?1", &map->delete);
}

/* Returns whether it gives a row. The caller resets the statement. */
static bool run(SpillMap *map, sqlite3_stmt *statement, uint64_t key)
{
    if (map->failure != NULL) {
        return false;
    }
    sqlite3_bind_int64(statement, 1, (int64_t)key);
    const int status = sqlite3_step(statement);
    return succeeds(map, status) && status == SQLITE_ROW;
}

static int compare_items(const void *left, const void *right)
{
    const uint64_t left_key = (*(Item *const *)left)->key;
    const uint64_t right_key = (*(Item *const *)right)->key;

    return (left_key > right_key) - (left_key < right_key);
}

void spill_map_trim(SpillMap *map)
{
    if (map->used_bytes <= map->memory_bytes || map->failure != NULL || (map->database == NULL && !make_file(map))) {
        return;
    }
    guint count = 0;
    g_autofree Item **items = (Item **)g_hash_table_get_keys_as_array(map->items, &count);

    qsort((void *)items, count, sizeof *items, compare_items);
    for (guint i = 0; i < count; i++) {
        const Item *item = items[i];
        if (item->is_changed &&
            succeeds(map, sqlite3_bind_blob64(map->replace, 2, item->value, item->length, SQLITE_STATIC))) {
            run(map, map->replace, item->key);
            sqlite3_reset(map->replace);
            map->disk_count += !item->is_on_disk;
        }
    }
    g_hash_table_remove_all(map->items);
    map->used_bytes = 0;
}

static Item *add_item(SpillMap *map, uint64_t key, Cursor value)
{
    const size_t length = cursor_left(&value);
    Item *item = g_malloc(sizeof *item + length);

    *item = (Item){.key = key, .length = length};
    memcpy(item->value, value.at, length);
    g_hash_table_add(map->items, item);
    map->used_bytes += ITEM_OVERHEAD_BYTES + length;
    return item;
}

static Item *find_item(SpillMap *map, uint64_t key)
{
    Item *item = g_hash_table_lookup(map->items, &key);

    if (item != NULL || map->database == NULL) {
        return item;
    }
    if (run(map, map->select, key)) {
        const void *value = sqlite3_column_blob(map->select, 0);
        item = add_item(map, key, cursor_over(value, (size_t)sqlite3_column_bytes(map->select, 0)));
        item->is_on_disk = true;
    }
    sqlite3_reset(map->select);
    return item;
}

void *spill_map_add(SpillMap *map, uint64_t key, Cursor value)
{
    Item *item = add_item(map, key, value);

    item->is_changed = true;
    return item->value;
}

const void *spill_map_find(SpillMap *map, uint64_t key, size_t *length)
{
    const Item *item = find_item(map, key);

    if (item != NULL && length != NULL) {
        *length = item->length;
    }
    return item != NULL ? item->value : NULL;
}

void *spill_map_edit(SpillMap *map, uint64_t key)
{
    Item *item = find_item(map, key);

    if (item == NULL) {
        return NULL;
    }
    item->is_changed = true;
    return item->value;
}

void spill_map_remove(SpillMap *map, uint64_t key)
{
    Item *item = g_hash_table_lookup(map->items, &key);

    if (item == NULL || item->is_on_disk) {
        run(map, map->delete, key);
        sqlite3_reset(map->delete);
        if (--map->disk_count == 0) {
            remove_file(map);
        }
    }
    if (item != NULL) {
        map->used_bytes -= ITEM_OVERHEAD_BYTES + item->length;
        g_hash_table_remove(map->items, item);
    }
}

uint64_t spill_map_reserve_keys(SpillMap *map)
{
    return map->reserved_ranges++ << RESERVED_KEY_BITS;
}
