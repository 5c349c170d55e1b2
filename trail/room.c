#include "trail/room.h"

#include "base/text.h"

#include <sys/statvfs.h>

/* Unless the file sets it, the floor is a share of a small disk, and fixed on a large one. */
enum {
    FLOOR_SHARE = 20,
    HIGHEST_FLOOR_BYTES = 256 << 20
};

#define ENDLESS_BYTES ((uint64_t)1 << 62)

typedef struct {
    uint64_t free_bytes;
    uint64_t floor_bytes;
} Disk;

/* A disk that does not tell its size, or cannot be asked, is taken to have room: a write will say if it has none. */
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

uint64_t room_floor_bytes(const char *directory, const ConfigTrail *config)
{
    return measure(directory, config).floor_bytes;
}

int64_t room_on_disk(const char *directory, const ConfigTrail *config)
{
    const Disk disk = measure(directory, config);
    return (int64_t)disk.free_bytes - (int64_t)disk.floor_bytes;
}

bool room_check_disk(const char *directory, const ConfigTrail *config, GError **error)
{
    if (room_on_disk(directory, config) > 0) {
        return true;
    }
    g_autofree char *floor = text_size(room_floor_bytes(directory, config));
    error_set(error, ERROR_FULL, "the disk of %s is full: no more than trail.min_free (%s) is left", directory, floor);
    return error_hint(error, "free some space there, and it goes on by itself");
}
