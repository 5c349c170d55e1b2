#include "hub/route/checkpoint_store.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/log.h"
#include "proto/message.h"
#include "store/lmdb.h"

#include <sys/stat.h>
#include <xxhash.h>

#define STATE "the hub's state"

enum {
    STATE_FORMAT = 1,
    MAP_BYTES = 128 << 20 /* a checkpoint has about 100 bytes for each spoke */
};

struct CheckpointStore {
    char *directory;
    MDB_env *environment;
    MDB_dbi checkpoints;
};

static bool check(const CheckpointStore *store, int status, GError **error)
{
    return lmdb_check(STATE, store->directory, status, error) ||
           (lmdb_is_damage(status) &&
            error_hint(error, "restart the hub; if that fails too, remove that directory, and the hub "
                              "gets the changes from the captures again"));
}

/* LMDB has no checksums, and one wrong bit in a checkpoint could skip changes. So each value starts with a checksum. */
static Pb__Checkpoint *unpack(const CheckpointStore *store, const MDB_val *value, GError **error)
{
    Cursor bytes = cursor_over(value->mv_data, value->mv_size);
    const uint64_t checksum = cursor_u64(&bytes);

    if (checksum != XXH3_64bits(bytes.at, cursor_left(&bytes))) {
        log_info("hub", "gets a source's changes from capture again, because its checkpoint in %s is damaged",
                 store->directory);
        return MESSAGE_NEW(checkpoint);
    }
    return message_unpack(&pb__checkpoint__descriptor, bytes.at, cursor_left(&bytes), error);
}

/* Commits if `status` is MDB_SUCCESS, and aborts otherwise. */
static int finish(MDB_txn *transaction, int status)
{
    if (status == MDB_SUCCESS) {
        return mdb_txn_commit(transaction);
    }
    mdb_txn_abort(transaction);
    return status;
}

CheckpointStore *checkpoint_store_open(const char *directory, GError **error)
{
    CheckpointStore *store = g_new0(CheckpointStore, 1);
    MDB_txn *transaction = NULL;

    store->directory = g_strdup(directory);
    if (directory_make(directory, error) && lmdb_make_file(STATE, directory, error) &&
        check(store, mdb_env_create(&store->environment), error) &&
        check(store, mdb_env_set_mapsize(store->environment, MAP_BYTES), error) &&
        check(store, mdb_env_set_maxdbs(store->environment, 1), error) &&
        check(store, mdb_env_open(store->environment, directory, MDB_NOTLS, S_IRUSR | S_IWUSR), error) &&
        check(store, mdb_txn_begin(store->environment, NULL, 0, &transaction), error) &&
        check(store, finish(transaction, mdb_dbi_open(transaction, "checkpoints", MDB_CREATE, &store->checkpoints)),
              error) &&
        directory_sync(directory, error)) {
        return store;
    }
    checkpoint_store_close(store);
    return NULL;
}

void checkpoint_store_close(CheckpointStore *store)
{
    mdb_env_close(store->environment);
    g_free(store->directory);
    g_free(store);
}

Pb__Checkpoint *checkpoint_store_read(CheckpointStore *store, const char *source, GError **error)
{
    MDB_val key = {strlen(source), (void *)source};
    MDB_val value = {0};
    MDB_txn *transaction = NULL;

    if (!check(store, mdb_txn_begin(store->environment, NULL, MDB_RDONLY, &transaction), error)) {
        return NULL;
    }
    const int status = mdb_get(transaction, store->checkpoints, &key, &value);
    g_autoptr(Pb__Checkpoint) checkpoint = NULL;
    if (status == MDB_NOTFOUND) {
        checkpoint = MESSAGE_NEW(checkpoint);
    } else if (check(store, status, error)) {
        checkpoint = unpack(store, &value, error);
    }
    mdb_txn_abort(transaction);
    if (checkpoint != NULL && checkpoint->format > STATE_FORMAT) {
        error_set(error, ERROR_PROBLEM, "the hub's state in %s has format %u, and this release reads %d",
                  store->directory, checkpoint->format, STATE_FORMAT);
        return NULL;
    }
    if (checkpoint != NULL && checkpoint->position == NULL) {
        checkpoint->position = MESSAGE_NEW(position);
    }
    return g_steal_pointer(&checkpoint);
}

bool checkpoint_store_write(CheckpointStore *store, const char *source, Pb__Checkpoint *checkpoint, GError **error)
{
    checkpoint->format = STATE_FORMAT;
    g_autoptr(GBytes) packed = message_pack(checkpoint);
    MDB_val key = {strlen(source), (void *)source};
    const Cursor message = cursor_over_bytes(packed);
    g_autofree uint8_t *bytes = g_malloc(sizeof(uint64_t) + cursor_left(&message));
    MDB_val value = {sizeof(uint64_t) + cursor_left(&message), bytes};
    MDB_txn *transaction = NULL;

    put_bytes(put_integer(bytes, XXH3_64bits(message.at, cursor_left(&message)), sizeof(uint64_t)), message.at,
              cursor_left(&message));
    return check(store, mdb_txn_begin(store->environment, NULL, 0, &transaction), error) &&
           check(store, finish(transaction, mdb_put(transaction, store->checkpoints, &key, &value, 0)), error);
}
