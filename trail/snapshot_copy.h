/* The blocks of a snapshot that a spoke has received, in one file of the trail's format. It is read from its start,
 * and then appended to. It is not synced: whatever a crash has damaged is received again. One thread; all calls block.
 */
#pragma once

#include "config/config.h"
#include "trail/block.h"

typedef struct SnapshotCopy SnapshotCopy;

bool snapshot_copy_exists(const char *directory, uint64_t name);

/* A file that is missing or unreadable counts as empty. Nothing is created before the first append. */
SnapshotCopy *snapshot_copy_open(const char *directory, uint64_t name, const ConfigTrail *config);
void snapshot_copy_close(SnapshotCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotCopy, snapshot_copy_close)

/* The next block, valid until the next call. NULL from the end of the file on, or from its first damaged block. */
const Block *snapshot_copy_next(SnapshotCopy *copy);
/* Appends after the last block that was read or appended. Fails with ERROR_FULL well before the disk is full, because
 * the target may share it. */
MUST_CHECK bool snapshot_copy_append(SnapshotCopy *copy, const Block *block, GError **error);
/* Removes the file. Only close the copy afterwards. */
void snapshot_copy_remove(SnapshotCopy *copy);
