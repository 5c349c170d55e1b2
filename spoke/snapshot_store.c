#include "spoke/snapshot_store.h"

#include "base/files.h"
#include "base/log.h"
#include "net/agent_directory.h"

enum {
    MOST_FAILURES = 5
};

SnapshotStore snapshot_store_new(const Config *config, const char *spoke, const char *source, const char *who)
{
    g_autofree char *own = agent_directory(config, ROLE_SPOKE, spoke);
    /* The name comes from the hub, and must not lead out of the directory. */
    g_autofree char *name = g_uri_escape_string(source, NULL, FALSE);

    return (SnapshotStore){who, &config->trail, g_strconcat(own, "/snapshot-", name, NULL), .may_have_copies = true,
                           .seed = seed_new(config->data_dir, spoke, source)};
}

void snapshot_store_clear(SnapshotStore *store)
{
    seed_clear(&store->seed);
    g_free(store->directory);
}

void snapshot_store_remove_copies(SnapshotStore *store)
{
    g_autoptr(GError) failure = NULL;

    if (store->may_have_copies && g_file_test(store->directory, G_FILE_TEST_IS_DIR) &&
        !directory_remove(store->directory, &failure)) {
        log_error(store->who, "cannot remove its copy of a snapshot", failure);
    }
    store->may_have_copies = false;
}

void snapshot_store_add_failure(SnapshotStore *store, uint64_t snapshot, const GError *failure)
{
    const unsigned earlier = store->snapshot == snapshot ? store->failures : 0;

    store->snapshot = snapshot;
    store->failures = error_is(failure, ERROR_RETRY) ? earlier + 1 : MOST_FAILURES;
    if (snapshot_store_has_given_up(store, snapshot)) {
        snapshot_store_remove_copies(store);
    }
}

bool snapshot_store_has_given_up(const SnapshotStore *store, uint64_t snapshot)
{
    return store->snapshot == snapshot && store->failures >= MOST_FAILURES;
}
