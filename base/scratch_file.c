#include "base/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct ScratchFile {
    char *directory;
    int fd;
    uint64_t size;
    GString *unwritten;
    GError *failure;
};

ScratchFile *scratch_file_new(const char *directory)
{
    return g_memdup2(&(ScratchFile){g_strdup(directory), -1, .unwritten = g_string_new(NULL)}, sizeof(ScratchFile));
}

void scratch_file_free(ScratchFile *file)
{
    if (file == NULL) {
        return;
    }
    if (file->fd >= 0) {
        close(file->fd);
    }
    g_clear_error(&file->failure);
    g_string_free(file->unwritten, TRUE);
    g_free(file->directory);
    g_free(file);
}

static bool create(ScratchFile *file)
{
    g_autofree char *path = g_build_filename(file->directory, "scratch-XXXXXX", NULL);

    return g_mkdir_with_parents(file->directory, S_IRWXU) == 0 &&
           (file->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)) >= 0 && unlink(path) == 0;
}

static void write_out(ScratchFile *file)
{
    Cursor rest = cursor_over(file->unwritten->str, file->unwritten->len);

    while (file->failure == NULL && cursor_left(&rest) > 0) {
        const ssize_t written = file->fd >= 0 || create(file) ? write(file->fd, rest.at, cursor_left(&rest)) : -1;

        if (written >= 0) {
            cursor_take(&rest, (uint64_t)written);
        } else if (errno != EINTR) {
            error_from_errno(&file->failure, "cannot write a temporary file in %s", file->directory);
        }
    }
    bytes_reset(&file->unwritten);
}

void scratch_file_append(ScratchFile *file, const void *data, size_t length)
{
    bytes_advance(file->unwritten, put_bytes(bytes_reserve(file->unwritten, length), data, length));
    file->size += length;
    if (file->unwritten->len >= SCRATCH_PIECE_BYTES) {
        write_out(file);
    }
}

bool scratch_file_flush(ScratchFile *file, GError **error)
{
    write_out(file);
    return file->failure == NULL || error_copy(error, file->failure);
}

uint64_t scratch_file_size(const ScratchFile *file)
{
    return file->size;
}

static bool read_piece(const ScratchFile *file, uint64_t offset, uint8_t *piece, size_t length, GError **error)
{
    for (size_t done = 0; done < length;) {
        const ssize_t count = pread(file->fd, piece + done, length - done, (off_t)(offset + done));

        if (count == 0) {
            return error_set(error, ERROR_CORRUPT, "a temporary file in %s ends too early", file->directory);
        }
        if (count < 0 && errno != EINTR) {
            return error_from_errno(error, "cannot read a temporary file in %s", file->directory);
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool scratch_file_read(const ScratchFile *file, uint64_t start, uint64_t end, ScratchVisitor visit, void *context,
                       GError **error)
{
    g_autofree uint8_t *piece = g_malloc(SCRATCH_PIECE_BYTES);
    bool ok = true;

    for (uint64_t offset = start; ok && offset < end; offset += SCRATCH_PIECE_BYTES) {
        const size_t length = MIN(end - offset, SCRATCH_PIECE_BYTES);

        ok = read_piece(file, offset, piece, length, error) && visit(context, cursor_over(piece, length), error);
    }
    return ok;
}
