#include "trail/segment.h"

#include "trail/last_cut.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAGIC "TRAILHUB"
#define SUFFIX ".trail"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    FORMAT_BYTES = 2,
    HEADER_BYTES = MAGIC_BYTES + 2 * FORMAT_BYTES,
    OPENING_BYTES = 4 << 10, /* recovery reads no more of most segments */
    READ_BYTES = 64 << 10
};

char *segment_path(const char *directory, uint64_t number)
{
    return g_strdup_printf("%s/%012" PRIu64 SUFFIX, directory, number);
}

bool segment_number(const char *name, uint64_t *number)
{
    char *rest = NULL;

    *number = g_ascii_strtoull(name, &rest, 10);
    return g_ascii_isdigit(name[0]) && strcmp(rest, SUFFIX) == 0;
}

bool segment_is_older(const char *directory, uint64_t number, uint64_t age_ms)
{
    g_autofree char *path = segment_path(directory, number);
    struct stat status;

    return age_ms == 0 || stat(path, &status) != 0 ||
           g_get_real_time() / 1000 - status.st_mtime * 1000 - 1000 >= (int64_t)age_ms;
}

bool segments_remove(const char *directory, uint64_t first, uint64_t end, GError **error)
{
    for (uint64_t number = first; number < end; number++) {
        g_autofree char *path = segment_path(directory, number);
        if (unlink(path) != 0 && errno != ENOENT) {
            return error_from_errno(error, "cannot remove %s", path);
        }
    }
    return true;
}

bool segment_write(int fd, Cursor bytes, uint64_t offset, const char *directory, GError **error)
{
    while (cursor_left(&bytes) > 0) {
        const ssize_t written = pwrite(fd, bytes.at, cursor_left(&bytes), (off_t)offset);
        if (written < 0 && errno != EINTR) {
            return error_from_errno(error, "cannot write to the trail in %s", directory);
        }
        bytes.at += MAX(written, 0);
        offset += (uint64_t)MAX(written, 0);
    }
    return true;
}

bool segment_rewrite(int fd, uint64_t from, uint64_t to, const char *directory, GError **error)
{
    g_autofree uint8_t *bytes = g_malloc(READ_BYTES);

    for (uint64_t offset = from; offset < to; offset += READ_BYTES) {
        const size_t length = MIN(to - offset, READ_BYTES);
        errno = EIO;
        if (pread(fd, bytes, length, (off_t)offset) != (ssize_t)length) {
            return error_from_errno(error, "cannot read the trail in %s", directory);
        }
        if (!segment_write(fd, cursor_over(bytes, length), offset, directory, error)) {
            return false;
        }
    }
    return true;
}

int segment_create_file(const char *path, const Segment *segment, GBytes *last_cut, uint64_t *size, GError **error)
{
    const BlockHead head = {.through = segment->start, .open = segment->mid_transaction};
    const Cursor payload = last_cut != NULL ? cursor_over_bytes(last_cut) : cursor_over(NULL, 0);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autofree char *directory = g_path_get_dirname(path);
    uint8_t header[HEADER_BYTES];

    block_encode(&head, payload.at, cursor_left(&payload), NULL, bytes);
    put_integer(put_integer(put_bytes(header, MAGIC, MAGIC_BYTES), TRAIL_FORMAT, FORMAT_BYTES),
                UINT16_MAX - TRAIL_FORMAT, FORMAT_BYTES);
    g_string_prepend_len(bytes, (const char *)header, sizeof header);
    *size = bytes->len;

    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        error_from_errno(error, "cannot create %s", path);
    } else if (!segment_write(fd, cursor_over(bytes->str, bytes->len), 0, directory, error)) {
        close(fd);
        return -1;
    }
    return fd;
}

int segment_create(const char *directory, const Segment *segment, GBytes *last_cut, uint64_t *size, GError **error)
{
    g_autofree char *path = segment_path(directory, segment->number);

    return segment_create_file(path, segment, last_cut, size, error);
}

static bool fail_to_read(const SegmentScan *scan, GError **error)
{
    const bool is_lost = errno == ENOENT || errno == EIO;

    return error_set(error, is_lost ? ERROR_CORRUPT : ERROR_PROBLEM, "cannot read %s: %s", scan->path,
                     g_strerror(errno));
}

static ssize_t read_at(const SegmentScan *scan, void *room, size_t length, uint64_t offset)
{
    if (!scan->takes_only_cached) {
        return pread(scan->fd, room, length, (off_t)offset);
    }
    const ssize_t count = preadv2(scan->fd, &(struct iovec){room, length}, 1, (off_t)offset, RWF_NOWAIT);
    return count == (ssize_t)length ? count : -1;
}

/* Appends up to `length` bytes from `*offset`, and advances that. */
static bool read_bytes(const SegmentScan *scan, uint64_t *offset, size_t length, GString *out, GError **error)
{
    uint8_t *room = bytes_reserve(out, length);
    const ssize_t count = read_at(scan, room, length, *offset);

    if (count < 0) {
        return fail_to_read(scan, error);
    }
    bytes_advance(out, room + count);
    *offset += (uint64_t)count;
    return true;
}

static bool read_header(SegmentScan *scan, GError **error)
{
    g_autoptr(GString) header = g_string_new(NULL);

    if (!read_bytes(scan, &scan->offset, HEADER_BYTES, header, error)) {
        return false;
    }
    scan->read_offset = scan->offset;
    Cursor cursor = cursor_over(header->str, header->len);
    const Cursor magic = cursor_take(&cursor, MAGIC_BYTES);
    const unsigned format = cursor_u16(&cursor);
    if (cursor_u16(&cursor) != UINT16_MAX - format || cursor.failed || memcmp(magic.at, MAGIC, MAGIC_BYTES) != 0) {
        return error_set(error, ERROR_CORRUPT, "%s does not begin as a trail does", scan->path);
    }
    scan->segment.has_older_format = format < TRAIL_FORMAT;
    if (format < OLDEST_TRAIL_FORMAT || format > TRAIL_FORMAT) {
        error_set(error, ERROR_PROBLEM, "%s has format %u, and this release reads %d", scan->path, format,
                  TRAIL_FORMAT);
        return error_hint(error, "run the release that wrote it, or a later one");
    }
    return true;
}

static bool read_opening(SegmentScan *scan, GError **error)
{
    const Block *opening = NULL;

    if (!read_header(scan, error) || !segment_scan_peek(scan, UINT64_MAX, &opening, error)) {
        return false;
    }
    if (opening == NULL) {
        return error_set(error, ERROR_CORRUPT, "%s ends before its first block", scan->path);
    }
    scan->segment.start = opening->head.through;
    scan->segment.mid_transaction = opening->head.open;
    if (cursor_left(&opening->payload) > 0) {
        scan->last_cut = g_bytes_new(opening->payload.at, cursor_left(&opening->payload));
    }
    segment_scan_advance(scan, opening);
    return true;
}

SegmentScan *segment_scan_open_file(const char *path, GError **error)
{
    g_autoptr(SegmentScan) scan = g_new0(SegmentScan, 1);
    struct stat status;

    scan->path = g_strdup(path);
    scan->stream = block_stream_new();
    scan->fd = open(scan->path, O_RDONLY | O_CLOEXEC);
    if (scan->fd < 0 || fstat(scan->fd, &status) != 0) {
        fail_to_read(scan, error);
        return NULL;
    }
    scan->segment.bytes = (uint64_t)status.st_size;
    return read_opening(scan, error) ? g_steal_pointer(&scan) : NULL;
}

SegmentScan *segment_scan_open(const char *directory, uint64_t number, GError **error)
{
    g_autofree char *path = segment_path(directory, number);
    SegmentScan *scan = segment_scan_open_file(path, error);

    if (scan != NULL) {
        scan->segment.number = number;
    }
    return scan;
}

void segment_scan_close(SegmentScan *scan)
{
    if (scan->fd >= 0) {
        close(scan->fd);
    }
    g_clear_pointer(&scan->last_cut, g_bytes_unref);
    block_stream_clear(&scan->stream);
    g_free(scan->path);
    g_free(scan);
}

bool segment_scan_peek(SegmentScan *scan, uint64_t limit, const Block **block, GError **error)
{
    for (;;) {
        if (!block_stream_next(&scan->stream, block, error)) {
            return error_prefix(error, "%s is damaged at byte %" PRIu64 ": ", scan->path, scan->offset);
        }
        const uint64_t before = scan->read_offset;
        if (*block != NULL || before >= limit) {
            return true;
        }
        const size_t length = MIN(limit - before, before == HEADER_BYTES ? OPENING_BYTES : READ_BYTES);
        if (!read_bytes(scan, &scan->read_offset, length, block_stream_input(&scan->stream), error)) {
            return false;
        }
        if (scan->read_offset == before) {
            return true;
        }
    }
}

void segment_scan_advance(SegmentScan *scan, const Block *block)
{
    scan->offset += cursor_left(&block->whole);
    scan->block_end = scan->offset;
    if (block->head.is_cut) {
        last_cut_add(&scan->last_cut, block);
    }
}

static bool pass_block(SegmentScan *scan, size_t length, uint64_t limit, GError **error)
{
    if (length < BLOCK_PREFIX_BYTES || length > limit - scan->block_end) {
        return error_set(error, ERROR_CORRUPT, "%s is damaged at byte %" PRIu64 ": a block has a wrong length",
                         scan->path, scan->block_end);
    }
    scan->block_end += length;
    return true;
}

/* Checks the blocks that begin in `piece`, which has just been copied. */
static bool check_lengths(SegmentScan *scan, Cursor piece, uint64_t limit, GError **error)
{
    while (scan->block_end < scan->offset) {
        const size_t left = scan->offset - scan->block_end;
        uint8_t split[BLOCK_PREFIX_BYTES] = {0};
        if (left < sizeof split && read_at(scan, split, sizeof split, scan->block_end) < 0) {
            return fail_to_read(scan, error);
        }
        if (!pass_block(scan, block_length(left < sizeof split ? split : piece.end - left), limit, error)) {
            return false;
        }
    }
    return true;
}

bool segment_scan_skip(SegmentScan *scan, uint64_t length, GError **error)
{
    scan->offset += length;
    while (scan->block_end < scan->offset) {
        uint8_t prefix[BLOCK_PREFIX_BYTES] = {0};
        if (read_at(scan, prefix, sizeof prefix, scan->block_end) < 0) {
            return fail_to_read(scan, error);
        }
        if (!pass_block(scan, block_length(prefix), UINT64_MAX, error)) {
            return false;
        }
    }
    return true;
}

bool segment_scan_copy(SegmentScan *scan, uint64_t limit, size_t length, GString *out, GError **error)
{
    const size_t before = out->len;

    if (scan->stream.buffer->len > 0) {
        block_stream_clear(&scan->stream);
        scan->stream = block_stream_new();
    }
    return read_bytes(scan, &scan->offset, MIN(length, limit - scan->offset), out, error) &&
           (out->len > before ? check_lengths(scan, cursor_over(out->str + before, out->len - before), limit, error)
                              : error_set(error, ERROR_CORRUPT, "%s is shorter than it was", scan->path));
}

bool segment_scan_copy_cached(SegmentScan *scan, uint64_t limit, size_t length, GString *out)
{
    const uint64_t offset = scan->offset;
    const uint64_t block_end = scan->block_end;
    const size_t before = out->len;

    scan->takes_only_cached = true;
    const bool is_copied = segment_scan_copy(scan, limit, length, out, NULL);
    scan->takes_only_cached = false;
    if (!is_copied) {
        scan->offset = offset;
        scan->block_end = block_end;
        g_string_truncate(out, before);
    }
    return is_copied;
}
