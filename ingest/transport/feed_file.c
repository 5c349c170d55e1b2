#include "ingest/transport/feed_file.h"

#include "base/clock.h"
#include "ingest/format/feed_parser.h"
#include "ingest/transport/record_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    TAIL_BYTES = 4096, /* stored positions depend on it */
    READ_BYTES = 1 << 20,
    KEPT_BYTES = 4 << 20, /* a longer record is scanned in pieces, and read again once its end is known */
    UNFINISHED_VALUE_MS = 1000
};

struct FeedFile {
    const char *path;
    int fd; /* kept, to learn the last size of a file that is deleted */
    struct stat status;
    int64_t changed_ms;
    GString *buffer;
    uint64_t buffer_offset;
    FilePoint point;
    FilePoint previous;
    bool is_point_stale; /* its hash and has_rest are to be taken from the buffer, which then holds its tail */
    RecordScan scan;     /* from `point` */
    uint64_t break_offset;
    FileDamage damage;
};

FeedFile *feed_file_new(const char *path, const FilePoint *start)
{
    FeedFile *file = g_new(FeedFile, 1);

    *file = (FeedFile){.path = path, .fd = -1, .buffer = g_string_new(NULL)};
    file->point = start != NULL ? *start : (FilePoint){.line = 1, .tail_hash = XXH3_64bits("", 0)};
    return file;
}

void feed_file_free(FeedFile *file)
{
    if (file->fd >= 0) {
        close(file->fd);
    }
    g_string_free(file->buffer, TRUE);
    g_free(file);
}

static uint64_t tail_start(uint64_t offset)
{
    return offset - MIN(offset, TAIL_BYTES);
}

/* Reads less only at the end of the file. Returns -1 on failure. */
static ssize_t read_at(int fd, uint8_t *into, uint64_t from, uint64_t to)
{
    uint64_t at = from;

    while (at < to) {
        const ssize_t count = pread(fd, into + (at - from), to - at, (off_t)at);
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            return -1;
        }
        at += (uint64_t)MAX(count, 0);
    }
    return (ssize_t)(at - from);
}

static bool hash_tail(int fd, const char *path, uint64_t offset, uint64_t *hash, GError **error)
{
    uint8_t tail[TAIL_BYTES];
    const ssize_t length = fd >= 0 ? read_at(fd, tail, tail_start(offset), offset) : -1;

    if (length < 0) {
        return error_from_errno(error, "cannot read %s", path);
    }
    *hash = XXH3_64bits(tail, (size_t)length);
    return true;
}

bool feed_file_hash_tail(const char *path, uint64_t offset, uint64_t *hash, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool hashed = hash_tail(fd, path, offset, hash, error);

    if (fd >= 0) {
        close(fd);
    }
    return hashed;
}

/* The part of that range which is in the buffer. */
static Cursor buffered(const FeedFile *file, uint64_t from, uint64_t to)
{
    Cursor bytes = cursor_over(file->buffer->str, file->buffer->len);

    cursor_take(&bytes, from - file->buffer_offset);
    return cursor_take(&bytes, MIN(to - from, cursor_left(&bytes)));
}

/* Whether a record follows the point, or may follow in bytes that have not been read. */
static bool sees_rest(const FeedFile *file)
{
    RecordScan scan = file->scan;
    const uint64_t from = file->point.offset + scan.length;

    record_scan_add(&scan, buffered(file, from, from + TAIL_BYTES));
    return record_scan_has_begun(&scan) || file->point.offset + scan.length < (uint64_t)file->status.st_size;
}

FilePoint feed_file_point(FeedFile *file)
{
    if (file->is_point_stale) {
        const Cursor tail = buffered(file, tail_start(file->point.offset), file->point.offset);
        file->point.tail_hash = XXH3_64bits(tail.at, cursor_left(&tail));
        file->is_point_stale = false;
    }
    if (file->fd >= 0 && file->damage == FILE_INTACT) {
        file->point.has_rest = sees_rest(file);
    }
    return file->point;
}

static bool fail_as_changed(FeedFile *file, GError **error)
{
    file->damage = FILE_CHANGED;
    error_set(error, ERROR_PROBLEM,
              "%s was truncated, replaced or edited before line %" PRIu64 ", which is next to read", file->path,
              file->point.line);
    return error_hint(error, "put the old file back, and give new records a file whose name sorts last");
}

static bool check_encoding(const FeedFile *file, GError **error)
{
    Cursor start = buffered(file, 0, sizeof(uint16_t));
    const uint16_t magic = cursor_u16(&start);

    if (magic == 0x1F8B) {
        error_set(error, ERROR_PROBLEM, "%s is compressed with gzip, which trailhub does not read", file->path);
        return error_hint(error, "unpack it with gunzip, and turn compression off in the program that writes it");
    }
    if (magic == 0xFFFE || magic == 0xFEFF || magic == '{' << 8 || magic == '{') {
        error_set(error, ERROR_PROBLEM, "%s is in UTF-16, but a feed must be in UTF-8", file->path);
        return error_hint(error, "replace it with the output of: iconv -f UTF-16 -t UTF-8");
    }
    return true;
}

static bool fill_buffer(FeedFile *file, uint64_t from, uint64_t to, GError **error)
{
    uint64_t tail_hash = 0;

    bytes_reset(&file->buffer);
    file->buffer_offset = from;
    uint8_t *room = bytes_reserve(file->buffer, to - from);
    const ssize_t length = read_at(file->fd, room, from, to);
    if (length < 0) {
        return error_from_errno(error, "cannot read %s", file->path);
    }
    bytes_advance(file->buffer, room + length);
    /* After the read, so that a change during it is noticed. */
    if (!hash_tail(file->fd, file->path, file->point.offset, &tail_hash, error)) {
        return false;
    }
    if (tail_hash != file->point.tail_hash) {
        return fail_as_changed(file, error);
    }
    return file->point.offset > 0 || check_encoding(file, error);
}

static bool check_deleted(FeedFile *file, GError **error)
{
    struct stat last;

    if (file->fd >= 0 && fstat(file->fd, &last) == 0) {
        file->status = last;
    }
    if (!feed_file_point(file).has_rest) {
        return true;
    }
    file->damage = FILE_DELETED;
    error_set(error, ERROR_PROBLEM,
              "%s was deleted or renamed, but its records from line %" PRIu64 " on are still needed", file->path,
              file->point.line);
    return error_hint(error, "put the file back");
}

static bool is_same_version(const struct stat *left, const struct stat *right)
{
    return left->st_ino == right->st_ino && left->st_size == right->st_size &&
           left->st_ctim.tv_sec == right->st_ctim.tv_sec && left->st_ctim.tv_nsec == right->st_ctim.tv_nsec;
}

/* Opening it again also makes NFS fetch the present size. */
static bool read_more(FeedFile *file, bool *has_more, GError **error)
{
    const uint64_t scanned = feed_file_point(file).offset + file->scan.length;
    const struct stat before = file->status;
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);

    *has_more = false;
    if (fd < 0) {
        return errno == ENOENT ? check_deleted(file, error) : error_from_errno(error, "cannot read %s", file->path);
    }
    if (file->fd >= 0) {
        close(file->fd);
    }
    file->fd = fd;
    if (fstat(fd, &file->status) != 0) {
        return error_from_errno(error, "cannot read %s", file->path);
    }
    const uint64_t size = (uint64_t)file->status.st_size;
    if (!is_same_version(&before, &file->status)) {
        file->changed_ms = clock_ms();
        /* The unfinished record may have been edited. */
        if (file->scan.length <= KEPT_BYTES || before.st_ino != file->status.st_ino || size <= scanned) {
            file->scan = (RecordScan){0};
        }
    } else if (scanned >= size) {
        return true;
    }
    const uint64_t from = file->scan.length <= KEPT_BYTES ? tail_start(file->point.offset) : scanned;
    const uint64_t to = file->scan.length <= KEPT_BYTES ? file->point.offset + KEPT_BYTES : scanned;
    if (!fill_buffer(file, from, MAX(from, MIN(MIN(to, scanned) + READ_BYTES, size)), error)) {
        return false;
    }
    *has_more = file->buffer_offset + file->buffer->len > file->point.offset + file->scan.length;
    return true;
}

bool feed_file_check(FeedFile *file, GError **error)
{
    bool has_more = false;

    return read_more(file, &has_more, error);
}

static bool give_record(FeedFile *file, FeedRecord *record, GError **error)
{
    const RecordScan scan = file->scan;
    const uint64_t start = file->point.offset;
    const uint64_t end = start + scan.length;

    if (file->buffer_offset > tail_start(start) && !fill_buffer(file, tail_start(start), end, error)) {
        return false;
    }
    if (file->buffer_offset + file->buffer->len < end) {
        return error_set(error, ERROR_RETRY, "%s became shorter while it was read", file->path);
    }
    record->value = buffered(file, start + scan.lead_bytes, end);
    record->place = (FeedPlace){file->path, FEED_UNIT_LINE, file->point.line + scan.lead_newlines};
    file->previous = file->point;
    file->point.offset = end;
    file->point.line += scan.newlines;
    file->is_point_stale = true;
    file->scan = (RecordScan){0};
    return true;
}

static bool check_length(const FeedFile *file, GError **error)
{
    if (file->scan.length - file->scan.lead_bytes <= FEED_MAX_RECORD_BYTES) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s line %" PRIu64 ": the record is larger than the limit of %d MiB", file->path,
              file->point.line + file->scan.lead_newlines, FEED_MAX_RECORD_BYTES >> 20);
    return error_hint(error, "write each change as a record of its own, or leave the largest column out of the feed");
}

bool feed_file_next(FeedFile *file, bool has_finished, FeedRecord *record, GError **error)
{
    record->value = cursor_over(NULL, 0);
    for (bool has_more = true; has_more;) {
        const uint64_t from = file->point.offset + file->scan.length;
        const uint64_t to = from < file->break_offset ? file->break_offset : UINT64_MAX;
        const Cursor bytes = buffered(file, from, to);
        const bool has_ended = record_scan_add(&file->scan, bytes) ||
                               (from + cursor_left(&bytes) == to && record_scan_is_whole(&file->scan));
        if (!check_length(file, error)) {
            return false;
        }
        if (has_ended) {
            return give_record(file, record, error);
        }
        if (cursor_left(&bytes) == 0 && !read_more(file, &has_more, error)) {
            return false;
        }
    }
    /* A line that was cut short looks like the start of a value with several lines. The parser is to say so. */
    const bool has_stalled = feed_file_holds_lines(file) && clock_ms() - file->changed_ms >= UNFINISHED_VALUE_MS;
    if (file->scan.length > 0 && (has_finished || has_stalled || record_scan_is_whole(&file->scan))) {
        return give_record(file, record, error);
    }
    return true;
}

FileDamage feed_file_damage(const FeedFile *file)
{
    return file->damage;
}

void feed_file_break_at(FeedFile *file, uint64_t offset)
{
    file->break_offset = offset;
}

void feed_file_unread(FeedFile *file)
{
    file->point = file->previous;
}

uint64_t feed_file_offset(const FeedFile *file)
{
    return file->point.offset;
}

const struct stat *feed_file_status(const FeedFile *file)
{
    return &file->status;
}

bool feed_file_holds_lines(const FeedFile *file)
{
    return file->scan.ends_line && !file->scan.is_pretty_printed;
}
