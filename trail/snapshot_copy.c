#include "trail/snapshot_copy.h"

#include "trail/disk_space.h"
#include "trail/segment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct SnapshotCopy {
    char *directory;
    char *path;
    uint64_t name;
    ConfigTrail config;
    SegmentScan *scan; /* NULL once all is read */
    int fd;            /* -1 before the first append */
    uint64_t size;     /* up to the end of the last whole block; 0 if there is no usable file */
};

bool snapshot_copy_exists(const char *directory, uint64_t name)
{
    g_autofree char *path = segment_path(directory, name);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

SnapshotCopy *snapshot_copy_open(const char *directory, uint64_t name, const ConfigTrail *config)
{
    SnapshotCopy *copy = g_new(SnapshotCopy, 1);
    g_autoptr(GError) ignored = NULL;
    SegmentScan *scan = segment_scan_open(directory, name, &ignored);

    *copy = (SnapshotCopy){g_strdup(directory), segment_path(directory, name), name, *config, scan, .fd = -1};
    copy->size = scan != NULL ? scan->offset : 0;
    return copy;
}

void snapshot_copy_close(SnapshotCopy *copy)
{
    if (copy->fd >= 0) {
        close(copy->fd);
    }
    g_clear_pointer(&copy->scan, segment_scan_close);
    g_free(copy->path);
    g_free(copy->directory);
    g_free(copy);
}

const Block *snapshot_copy_next(SnapshotCopy *copy)
{
    g_autoptr(GError) ignored = NULL;
    const Block *block = NULL;

    if (copy->scan == NULL || !segment_scan_peek(copy->scan, UINT64_MAX, &block, &ignored) || block == NULL) {
        g_clear_pointer(&copy->scan, segment_scan_close);
        return NULL;
    }
    segment_scan_advance(copy->scan, block);
    copy->size = copy->scan->offset;
    return block;
}

static bool open_for_appending(SnapshotCopy *copy, GError **error)
{
    if (copy->size > 0) {
        copy->fd = open(copy->path, O_WRONLY | O_CLOEXEC);
        return (copy->fd >= 0 && ftruncate(copy->fd, (off_t)copy->size) == 0) ||
               error_from_errno(error, "cannot write to %s", copy->path);
    }
    if (g_mkdir_with_parents(copy->directory, S_IRWXU) != 0) {
        return error_from_errno(error, "cannot make the directory %s", copy->directory);
    }
    copy->fd = segment_create(copy->directory, &(Segment){.number = copy->name}, NULL, &copy->size, error);
    return copy->fd >= 0;
}

bool snapshot_copy_append(SnapshotCopy *copy, const Block *block, GError **error)
{
    const uint64_t length = cursor_left(&block->whole);

    if (copy->fd < 0 && !open_for_appending(copy, error)) {
        return false;
    }
    if (disk_space_available(copy->directory, &copy->config, DISK_FOR_SNAPSHOT_COPY) < (int64_t)(copy->size + length)) {
        return error_set(error, ERROR_FULL, "the disk of %s has too little free space", copy->directory);
    }
    if (!segment_write(copy->fd, block->whole, copy->size, copy->directory, error)) {
        return false;
    }
    copy->size += length;
    return true;
}

void snapshot_copy_remove(SnapshotCopy *copy)
{
    unlink(copy->path);
}
