#include "trail/sync_marker.h"

#include "trail/segment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The sequence, and then its complement. */
enum {
    NOTE_BYTES = 2 * sizeof(uint64_t)
};

int sync_marker_open(const char *directory, uint64_t *sequence, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "synced", NULL);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    uint8_t note[NOTE_BYTES];

    if (fd < 0) {
        error_from_errno(error, "cannot open %s", path);
        return -1;
    }
    Cursor cursor = cursor_over(note, pread(fd, note, sizeof note, 0) == NOTE_BYTES ? NOTE_BYTES : 0);
    const uint64_t noted = cursor_u64(&cursor);
    *sequence = cursor_u64(&cursor) == ~noted ? noted : 0;
    return fd;
}

bool sync_marker_write(int fd, uint64_t sequence, const char *directory, GError **error)
{
    uint8_t note[NOTE_BYTES];

    put_integer(put_integer(note, sequence, sizeof sequence), ~sequence, sizeof sequence);
    return segment_write(fd, cursor_over(note, sizeof note), 0, directory, error);
}
