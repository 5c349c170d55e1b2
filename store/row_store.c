#include "store/row_store.h"

#include "base/files.h"
#include "base/log.h"
#include "base/resource_limits.h"
#include "store/lmdb.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* While this file exists, the store holds a part of a transaction or is damaged. */
#define INVALID_FLAG "unsound"

enum {
    MAX_MAPS = 32000,
    CHECKSUM_BYTES = 4, /* LMDB has no checksums */
    SENTINEL_BYTES = STORE_MAP_KEY_BYTES + 1,
    FEW_ENTRIES = 1000,
    /* LMDB keeps a transaction's dirty pages on the heap, and does not say how many there are. So they are counted by
     * their addresses. */
    PAGE_BITS = 12,
    COUNTED_PAGES = 1 << 20,
    DUE_PAGES = 12 << 10,
    MAX_PAGES = 24 << 10,
};
/* The memory mapping costs only address space. Its headroom is the most that one transaction can add: MAX_PAGES, plus
 * the pages that splits and merges touch. If address space is limited, the headroom is a share of the limit. */
static const size_t MAX_HEADROOM_BYTES = (size_t)8 << 30;
static const size_t MIN_HEADROOM_BYTES = (size_t)384 << 20;
enum {
    LIMIT_SHARE = 16,
    LARGE_VALUE_SHARE = 16, /* of the headroom */
    FREE_LIST_SHARE = 128,  /* of the file, to list all its pages as free */
};

struct StoreMap {
    RowStore *store;
    MDB_dbi handle;
    MDB_cursor *cursor; /* makes a search near the last one cheap */
};

struct RowStore {
    char *directory;
    bool is_scratch;
    bool is_invalid;
    MDB_env *environment;
    MDB_txn *transaction;
    GHashTable *maps;
    GError *failure;
    size_t headroom_bytes;
    size_t pages;
    uint64_t written[COUNTED_PAGES / 64];
};

static void mark_invalid(RowStore *store, GError **error)
{
    store->is_invalid =
        store->is_scratch || store->is_invalid || file_set_flag(store->directory, INVALID_FLAG, true, error);
}

static bool check(RowStore *store, int status)
{
    if (status != MDB_SUCCESS && store->failure == NULL) {
        lmdb_check("the row store", store->directory, status, &store->failure);
        if (lmdb_is_damage(status)) {
            mark_invalid(store, NULL);
        }
    }
    return store->failure == NULL;
}

static bool finds(RowStore *store, int status)
{
    return status != MDB_NOTFOUND && check(store, status);
}

static size_t used_bytes(const RowStore *store)
{
    MDB_envinfo facts;
    MDB_stat pages;

    mdb_env_info(store->environment, &facts);
    mdb_env_stat(store->environment, &pages);
    return (facts.me_last_pgno + 1) * pages.ms_psize;
}

/* After a failure, LMDB has no memory mapping at all. */
static bool remap(RowStore *store, size_t map_bytes)
{
    if (!check(store, mdb_env_set_mapsize(store->environment, map_bytes))) {
        g_clear_pointer(&store->environment, mdb_env_close);
    }
    return store->environment != NULL;
}

static bool begin(RowStore *store, size_t value_bytes)
{
    const size_t step_bytes = store->headroom_bytes / 4;
    const size_t needed_bytes =
        used_bytes(store) + used_bytes(store) / FREE_LIST_SHARE + store->headroom_bytes + value_bytes;
    MDB_envinfo facts;

    mdb_env_info(store->environment, &facts);
    store->pages = 0;
    memset(store->written, 0, sizeof store->written);
    return (facts.me_mapsize >= needed_bytes || remap(store, (needed_bytes / step_bytes + 1) * step_bytes)) &&
           check(store, mdb_txn_begin(store->environment, NULL, 0, &store->transaction));
}

static bool open_file(RowStore *store)
{
    const unsigned flags = MDB_NOLOCK | MDB_NOTLS | MDB_NORDAHEAD;

    /* Unless it is given a size, LMDB maps as much as it last did. */
    const bool is_open = directory_make(store->directory, &store->failure) &&
                         (store->is_scratch || lmdb_make_file("the row store", store->directory, &store->failure)) &&
                         check(store, mdb_env_create(&store->environment)) &&
                         check(store, mdb_env_set_maxdbs(store->environment, MAX_MAPS)) &&
                         check(store, mdb_env_set_mapsize(store->environment, store->headroom_bytes)) &&
                         check(store, mdb_env_open(store->environment, store->directory, flags, S_IRUSR | S_IWUSR));

    if (!is_open) {
        g_clear_pointer(&store->environment, mdb_env_close);
    }
    return is_open && begin(store, 0);
}

static void forget_cursor(void *name G_GNUC_UNUSED, void *map, void *context G_GNUC_UNUSED)
{
    ((StoreMap *)map)->cursor = NULL;
}

/* The next transaction has room for a large value of that size too. */
static bool commit(RowStore *store, bool syncs, size_t value_bytes)
{
    g_hash_table_foreach(store->maps, forget_cursor, NULL);
    return check(store, mdb_env_set_flags(store->environment, MDB_NOSYNC, !syncs)) &&
           check(store, mdb_txn_commit(g_steal_pointer(&store->transaction))) && begin(store, value_bytes);
}

static RowStore *store_new(const char *directory, bool is_scratch)
{
    const size_t limit_share_bytes = address_space_limit_bytes() / LIMIT_SHARE >> 20 << 20;
    RowStore *store = g_new0(RowStore, 1);

    store->directory = g_strdup(directory);
    store->is_scratch = is_scratch;
    store->headroom_bytes = CLAMP(limit_share_bytes, MIN_HEADROOM_BYTES, MAX_HEADROOM_BYTES);
    store->maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return store;
}

/* If the file is shorter than LMDB expects, reading it would kill the process. */
static void check_length(RowStore *store)
{
    struct stat status;
    int fd = -1;

    if (check(store, mdb_env_get_fd(store->environment, &fd)) && fstat(fd, &status) == 0 &&
        (size_t)status.st_size < used_bytes(store) && ftruncate(fd, (off_t)used_bytes(store)) != 0) {
        check(store, errno);
    }
}

/* The data file goes first, so that a crash cannot leave it without INVALID_FLAG. */
static bool remove_files(const char *directory, GError **error)
{
    return file_set_flag(directory, LMDB_FILE, false, error) && directory_remove(directory, error);
}

static void close_file(RowStore *store)
{
    g_clear_pointer(&store->transaction, mdb_txn_abort);
    g_clear_pointer(&store->environment, mdb_env_close);
    g_hash_table_remove_all(store->maps);
    store->pages = 0;
}

RowStore *row_store_open(const char *directory, GError **error)
{
    g_autoptr(RowStore) store = store_new(directory, false);

    if (file_exists(directory, INVALID_FLAG) && !remove_files(directory, error)) {
        return NULL;
    }
    if (file_exists(directory, LMDB_FILE) && open_file(store)) {
        check_length(store);
    }
    return row_store_check(store, error) ? g_steal_pointer(&store) : NULL;
}

RowStore *row_store_open_scratch(const char *directory)
{
    return store_new(directory, true);
}

void row_store_close(RowStore *store)
{
    g_autoptr(GError) failure = NULL;

    close_file(store);
    if (store->is_scratch && !directory_remove(store->directory, &failure)) {
        log_error("trailhub", "cannot remove a scratch file", failure);
    }
    g_hash_table_unref(store->maps);
    g_clear_error(&store->failure);
    g_free(store->directory);
    g_free(store);
}

bool row_store_check(const RowStore *store, GError **error)
{
    return store->failure == NULL || error_copy(error, store->failure);
}

bool row_store_commit(RowStore *store, GError **error)
{
    if (store->failure == NULL && store->environment != NULL && commit(store, true, 0) && store->is_invalid) {
        store->is_invalid = !(check(store, mdb_env_sync(store->environment, 1)) &&
                              file_set_flag(store->directory, INVALID_FLAG, false, &store->failure));
    }
    return row_store_check(store, error);
}

bool row_store_is_due(const RowStore *store)
{
    return store->pages >= DUE_PAGES || store->is_invalid;
}

uint64_t row_store_bytes(const RowStore *store)
{
    return store->environment != NULL ? used_bytes(store) : 0;
}

StoreMap *row_store_map(RowStore *store, const char *name)
{
    StoreMap *map = g_hash_table_lookup(store->maps, name);

    if (map == NULL) {
        map = g_memdup2(&(StoreMap){.store = store}, sizeof(StoreMap));
        g_hash_table_insert(store->maps, g_strdup(name), map);
        if (store->failure == NULL && (store->environment != NULL || open_file(store))) {
            check(store, mdb_dbi_open(store->transaction, name, MDB_CREATE, &map->handle));
        }
    }
    return map;
}

/* LMDB lists them in its unnamed database. */
static GPtrArray *list_maps(RowStore *store)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    MDB_cursor *cursor = NULL;
    MDB_dbi list = 0;
    MDB_val name;

    if (store->failure == NULL && store->environment != NULL &&
        check(store, mdb_dbi_open(store->transaction, NULL, 0, &list)) &&
        check(store, mdb_cursor_open(store->transaction, list, &cursor))) {
        while (finds(store, mdb_cursor_get(cursor, &name, NULL, MDB_NEXT))) {
            g_ptr_array_add(names, g_strndup(name.mv_data, name.mv_size));
        }
        mdb_cursor_close(cursor);
    }
    return names;
}

static void clear_map(StoreMap *map, bool drops)
{
    if (map->store->failure == NULL) {
        g_clear_pointer(&map->cursor, mdb_cursor_close);
        check(map->store, mdb_drop(map->store->transaction, map->handle, drops));
    }
}

void row_store_keep_only(RowStore *store, GHashTable *names)
{
    if (g_hash_table_size(names) == 0 && store->environment != NULL && store->failure == NULL) {
        close_file(store);
        store->is_invalid = !remove_files(store->directory, &store->failure);
    }
    g_autoptr(GPtrArray) present = list_maps(store);

    for (guint i = 0; i < present->len; i++) {
        if (!g_hash_table_contains(names, present->pdata[i])) {
            clear_map(row_store_map(store, present->pdata[i]), true);
            g_hash_table_remove(store->maps, present->pdata[i]);
        }
    }
}

static bool is_ready(StoreMap *map)
{
    RowStore *store = map->store;

    return store->failure == NULL &&
           (map->cursor != NULL || check(store, mdb_cursor_open(store->transaction, map->handle, &map->cursor)));
}

static MDB_val val_of(Cursor bytes)
{
    return (MDB_val){cursor_left(&bytes), (void *)bytes.at};
}

static uint32_t checksum_of(const MDB_val *key, Cursor value)
{
    return (uint32_t)(XXH3_64bits(key->mv_data, key->mv_size) + 3 * XXH3_64bits(value.at, cursor_left(&value)));
}

static bool read_value(StoreMap *map, const MDB_val *key, const MDB_val *found, Cursor *value)
{
    *value = cursor_over(found->mv_data, found->mv_size);
    const uint32_t checksum = cursor_u32(value);

    return checksum == checksum_of(key, *value) || check(map->store, MDB_CORRUPTED);
}

bool store_map_get(StoreMap *map, Cursor key, Cursor *value)
{
    MDB_val sought = val_of(key);
    MDB_val found;

    return is_ready(map) && finds(map->store, mdb_cursor_get(map->cursor, &sought, &found, MDB_SET)) &&
           read_value(map, &sought, &found, value);
}

bool store_map_next(StoreMap *map, GString *key, Cursor *value)
{
    /* The smallest greater key is this one plus a zero byte, which a GString always has. */
    MDB_val next = {key->len + 1, key->str};
    MDB_val found;

    if (!is_ready(map) || !finds(map->store, mdb_cursor_get(map->cursor, &next, &found, MDB_SET_RANGE)) ||
        next.mv_size == SENTINEL_BYTES) {
        return false;
    }
    g_string_append_len(g_string_truncate(key, 0), next.mv_data, (gssize)next.mv_size);
    return read_value(map, &next, &found, value);
}

static void count_page(RowStore *store, const MDB_val *written)
{
    const size_t page = ((uintptr_t)written->mv_data >> PAGE_BITS) % COUNTED_PAGES;

    store->pages += (written->mv_size >> PAGE_BITS) + !(store->written[page / 64] >> page % 64 & 1);
    store->written[page / 64] |= UINT64_C(1) << page % 64;
}

static void commit_part(RowStore *store, size_t value_bytes)
{
    if (store->failure == NULL) {
        mark_invalid(store, &store->failure);
        commit(store, false, value_bytes);
    }
}

static void bound_memory(RowStore *store)
{
    if (store->pages >= (store->is_scratch ? DUE_PAGES : MAX_PAGES)) {
        commit_part(store, 0);
    }
}

static bool put(StoreMap *map, Cursor key, Cursor value, unsigned flags)
{
    MDB_val name = val_of(key);
    MDB_val room = {CHECKSUM_BYTES + cursor_left(&value), NULL};

    if (room.mv_size > map->store->headroom_bytes / LARGE_VALUE_SHARE) {
        commit_part(map->store, room.mv_size);
    }
    const int status = is_ready(map) ? mdb_cursor_put(map->cursor, &name, &room, flags | MDB_RESERVE) : MDB_KEYEXIST;

    if (status == MDB_KEYEXIST || !check(map->store, status)) {
        return false;
    }
    name = val_of(key);
    put_bytes(put_integer(room.mv_data, checksum_of(&name, value), CHECKSUM_BYTES), value.at, cursor_left(&value));
    count_page(map->store, &room);
    bound_memory(map->store);
    return true;
}

void store_map_put(StoreMap *map, Cursor key, Cursor value)
{
    put(map, key, value, 0);
}

bool store_map_add(StoreMap *map, Cursor key, Cursor value)
{
    return put(map, key, value, MDB_NOOVERWRITE);
}

void store_map_remove(StoreMap *map, Cursor key)
{
    MDB_val name = val_of(key);
    MDB_val found;

    if (!is_ready(map) || !finds(map->store, mdb_cursor_get(map->cursor, &name, &found, MDB_SET)) ||
        !check(map->store, mdb_cursor_del(map->cursor, 0))) {
        return;
    }
    /* The cursor is now at the next entry, most likely on the page that was written. */
    if (mdb_cursor_get(map->cursor, &name, NULL, MDB_GET_CURRENT) == MDB_SUCCESS) {
        count_page(map->store, &name);
    }
    bound_memory(map->store);
}

/* Within a transaction, LMDB does not use the last page of an emptied map again. So a sentinel entry, greater than all
 * keys, stays on that page. */
void store_map_empty(StoreMap *map)
{
    RowStore *store = map->store;
    uint8_t sentinel[SENTINEL_BYTES];
    MDB_val key = {0};
    MDB_stat facts;

    if (!is_ready(map) || !check(store, mdb_stat(store->transaction, map->handle, &facts))) {
        return;
    }
    if (facts.ms_entries > FEW_ENTRIES) {
        clear_map(map, false);
        return;
    }
    memset(sentinel, UINT8_MAX, sizeof sentinel);
    if (finds(store, mdb_cursor_get(map->cursor, &key, NULL, MDB_LAST)) && key.mv_size != SENTINEL_BYTES) {
        store_map_put(map, cursor_over(sentinel, sizeof sentinel), cursor_over(NULL, 0));
    }
    while (is_ready(map) && finds(store, mdb_cursor_get(map->cursor, &key, NULL, MDB_FIRST)) &&
           key.mv_size != SENTINEL_BYTES) {
        check(store, mdb_cursor_del(map->cursor, 0));
    }
}
