#include "trail/disk_space.h"

#include "base/text.h"

#include <sys/statvfs.h>

/* By default, the floor is a share of a small disk, and a fixed size on a large one. */
enum {
    FLOOR_SHARE = 20,
    HIGHEST_FLOOR_BYTES = 256 << 20
};

enum {
    SEGMENTS_IN_FLOOR = 8
};

#define ENDLESS_BYTES ((uint64_t)1 << 62)

typedef struct {
    uint64_t free_bytes;
    uint64_t floor_bytes;
} Disk;

/* If the disk's size is unknown, it is assumed to have space. A write will fail if it has none. */
static Disk measure(const char *directory, const ConfigTrail *config)
{
    struct statvfs status;

    if (statvfs(directory, &status) != 0 || status.f_blocks == 0) {
        return (Disk){.free_bytes = ENDLESS_BYTES};
    }
    const uint64_t by_disk = MIN(status.f_blocks * status.f_frsize / FLOOR_SHARE, HIGHEST_FLOOR_BYTES);
    return (Disk){MIN(status.f_bavail * status.f_frsize, ENDLESS_BYTES),
                  config->min_free_bytes == MIN_FREE_BY_DISK ? by_disk : config->min_free_bytes};
}

int64_t disk_space_available(const char *directory, const ConfigTrail *config, DiskUser use)
{
    const Disk disk = measure(directory, config);
    return (int64_t)disk.free_bytes - (int64_t)(disk.floor_bytes * use);
}

bool disk_space_check(const char *directory, const ConfigTrail *config, DiskUser use, GError **error)
{
    if (disk_space_available(directory, config, use) > 0) {
        return true;
    }
    g_autofree char *kept = text_size(measure(directory, config).floor_bytes * use);
    error_set(error, ERROR_FULL, "the disk of %s is full, except for %s that trail.min_free keeps free", directory,
              kept);
    return error_hint(error, "free some space there; replication then continues by itself");
}

uint64_t trail_segment_bytes(const char *directory, const ConfigTrail *config)
{
    const uint64_t floor_bytes = measure(directory, config).floor_bytes;

    return floor_bytes == 0 ? config->segment_bytes
                            : MIN(config->segment_bytes, MAX(floor_bytes / SEGMENTS_IN_FLOOR, SMALL_SEGMENT_BYTES));
}
