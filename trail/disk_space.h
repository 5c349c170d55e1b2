/* How much more a disk and a trail may take. The "floor" is the free space that `trail.min_free` asks for. */
#pragma once

#include "base/error.h"
#include "config/config.h"

enum {
    SMALL_SEGMENT_BYTES = 64 << 10
};

/* Roles may share a disk. Each must leave space for the role that takes its data, or both would wait for ever. The
 * value is the number of floors that it leaves free. */
typedef enum {
    DISK_FOR_UPKEEP = 0,
    DISK_FOR_HUB = 1,
    DISK_FOR_CAPTURE = 2,
    DISK_FOR_SNAPSHOT = 3,
    DISK_FOR_SNAPSHOT_COPY = 4, /* a spoke's, which it can do without */
} DiskUser;

/* The free space on the disk of `directory`, minus what `use` must leave. May be negative. */
int64_t disk_space_available(const char *directory, const ConfigTrail *config, DiskUser use);
/* Fails with ERROR_FULL if there is none. */
MUST_CHECK bool disk_space_check(const char *directory, const ConfigTrail *config, DiskUser use, GError **error);
/* Space is freed one segment at a time, so several segments must fit in a floor. */
uint64_t trail_segment_bytes(const char *directory, const ConfigTrail *config);

/* A trail stays within its cap if it is purged to the target size each time it has grown by the interval. */
static inline uint64_t trail_purge_target_bytes(const ConfigTrail *config)
{
    return config->max_bytes - config->max_bytes / 8;
}

static inline uint64_t trail_purge_interval_bytes(const ConfigTrail *config)
{
    return config->max_bytes / 16;
}
