/* What a spoke keeps of one source's snapshot from one try to the next: its copies on disk, and how often applying it
 * has failed. The spoke works without the directory, but then a restart needs a new snapshot. For the apply thread. */
#pragma once

#include "config/config.h"
#include "spoke/seed.h"

typedef struct {
    const char *who;
    const ConfigTrail *config;
    char *directory;
    bool may_have_copies;
    bool has_logged_no_copy;
    uint64_t snapshot; /* the last that has failed */
    unsigned failures;
    Seed seed;
} SnapshotStore;

/* Borrows `config`, `spoke` and `who`. No I/O. */
SnapshotStore snapshot_store_new(const Config *config, const char *spoke, const char *source, const char *who);
void snapshot_store_clear(SnapshotStore *store);

/* Call once the target has passed the cut that they belong to. */
void snapshot_store_remove_copies(SnapshotStore *store);

/* The same rows would fail in the same way, even after the operator has fixed them on the source. So a snapshot is
 * given up after a failure that does not go away by itself, and after several of any kind. */
void snapshot_store_add_failure(SnapshotStore *store, uint64_t snapshot, const GError *failure);
bool snapshot_store_has_given_up(const SnapshotStore *store, uint64_t snapshot);
