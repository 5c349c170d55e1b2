/* How much more a disk and a trail may take. */
#pragma once

#include "base/error.h"
#include "config/config.h"

enum {
    SMALL_SEGMENT_BYTES = 64 << 10
};

/* Roles may share a disk. Each leaves room for the one that relieves it, or both would wait for ever. The values count
 * floors. */
typedef enum {
    DISK_FOR_UPKEEP = 0,
    DISK_FOR_HUB = 1,
    DISK_FOR_CAPTURE = 2,
    DISK_FOR_SNAPSHOT = 3,
} DiskUser;

/* The free space on the disk of `directory` above what that use must leave; negative below it. */
int64_t disk_space_available(const char *directory, const ConfigTrail *config, DiskUser use);
/* Fails with ERROR_FULL if there is none. */
MUST_CHECK bool disk_space_check(const char *directory, const ConfigTrail *config, DiskUser use, GError **error);
/* Room comes free by the segment, so several must fit in a floor. */
uint64_t trail_segment_bytes(const char *directory, const ConfigTrail *config);

/* A trail that is purged down to this, after each trail_purge_interval_bytes() that it is given, stays within its cap.
 */
static inline uint64_t trail_purge_target_bytes(const ConfigTrail *config)
{
    return config->max_bytes - config->max_bytes / 8;
}

static inline uint64_t trail_purge_interval_bytes(const ConfigTrail *config)
{
    return config->max_bytes / 16;
}
