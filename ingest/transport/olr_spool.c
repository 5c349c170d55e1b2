#include "ingest/transport/olr_spool.h"

#include "base/files.h"
#include "ingest/format/feed_parser.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    /* The text's length, the mark before, the mark, what follows, and a checksum of these and the text. */
    HEADER_BYTES = 4 + 16 + 16 + 1 + 8,
    CHECKSUM_BYTES = 8,
    /* Most entries are released before this is full, and so never reach a file. */
    BUFFER_BYTES = 4 << 20,
    FILE_BYTES = 32 << 20,
};

typedef struct {
    char *path;
    OlrMark last;
    uint64_t room_bytes; /* 0 for a file that was found, which may end in a torn entry */
    bool is_synced;
} SpoolFile;

struct OlrSpool {
    char *directory;
    uint64_t seed;
    GQueue files; /* of SpoolFile, the oldest first */
    uint64_t next_number;
    bool is_directory_synced;
    GString *buffer; /* entries that are in no file yet */
    OlrMark first;
    OlrPoint last;
    GError *failure;

    OlrMark replay_end;
    FILE *input;
    GString *text;
    OlrSpoolEntry entry; /* the last one that was read */
};

static void spool_file_free(void *data)
{
    SpoolFile *file = data;

    g_free(file->path);
    g_free(file);
}

static void close_input(OlrSpool *spool)
{
    if (spool->input != NULL) {
        (void)fclose(g_steal_pointer(&spool->input));
    }
}

void olr_spool_close(OlrSpool *spool)
{
    close_input(spool);
    g_queue_clear_full(&spool->files, spool_file_free);
    g_string_free(spool->buffer, TRUE);
    g_string_free(spool->text, TRUE);
    g_clear_error(&spool->failure);
    g_free(spool->directory);
    g_free(spool);
}

static uint64_t checksum(const OlrSpool *spool, const uint8_t *header, uint64_t text_hash)
{
    return XXH3_64bits_withSeed(header, HEADER_BYTES - CHECKSUM_BYTES, text_hash ^ spool->seed);
}

static uint8_t *put_mark(uint8_t *at, OlrMark mark)
{
    return put_integer(put_integer(at, mark.scn, sizeof mark.scn), mark.index, sizeof mark.index);
}

static OlrMark take_mark(Cursor *cursor)
{
    const uint64_t scn = cursor_u64(cursor);
    return (OlrMark){scn, cursor_u64(cursor)};
}

/* Reads the entry that follows `spool->entry`. Returns false if the rest of the open file does not have it. */
static bool read_entry(OlrSpool *spool)
{
    const OlrMark have = spool->entry.point.mark;
    uint8_t header[HEADER_BYTES];

    while (fread(header, sizeof header, 1, spool->input) == 1) {
        Cursor fields = cursor_over(header, sizeof header);
        const uint32_t length = cursor_u32(&fields);
        const OlrMark before = take_mark(&fields);
        OlrPoint point = {.mark = take_mark(&fields)};
        point.next = (OlrNext)cursor_u8(&fields);
        if (length > FEED_MAX_RECORD_BYTES || olr_mark_is_before(have, before)) {
            return false;
        }
        bytes_reset(&spool->text);
        uint8_t *text = bytes_reserve(spool->text, length);
        if (fread(text, 1, length, spool->input) != length) {
            return false;
        }
        point.hash = XXH3_64bits(text, length);
        if (cursor_u64(&fields) != checksum(spool, header, point.hash)) {
            return false;
        }
        if (olr_mark_is_before(have, point.mark)) {
            spool->entry = (OlrSpoolEntry){point, cursor_over(text, length)};
            return true;
        }
    }
    return false;
}

static bool open_input(OlrSpool *spool, const char *path, GError **error)
{
    close_input(spool);
    spool->input = fopen(path, "re");
    return spool->input != NULL || error_from_errno(error, "cannot open %s", path);
}

static bool remove_file(const char *path, GError **error)
{
    return unlink(path) == 0 || errno == ENOENT || error_from_errno(error, "cannot remove %s", path);
}

static void add_file(OlrSpool *spool, const char *path, uint64_t room_bytes)
{
    SpoolFile *file = g_new(SpoolFile, 1);

    *file = (SpoolFile){g_strdup(path), spool->last.mark, room_bytes, false};
    g_queue_push_tail(&spool->files, file);
    spool->is_directory_synced = false;
}

static bool scan_file(OlrSpool *spool, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(spool->directory, name, NULL);
    const OlrMark before = spool->last.mark;

    if (!open_input(spool, path, error)) {
        return false;
    }
    while (read_entry(spool)) {
        spool->last = spool->entry.point;
        spool->first = spool->first.scn != 0 ? spool->first : spool->last.mark;
    }
    if (ferror(spool->input)) {
        return error_from_errno(error, "cannot read %s", path);
    }
    close_input(spool);
    if (!olr_mark_is_before(before, spool->last.mark)) {
        return remove_file(path, error);
    }
    spool->next_number = g_ascii_strtoull(name, NULL, 16) + 1;
    add_file(spool, path, 0);
    return true;
}

OlrSpool *olr_spool_open(const char *directory, uint64_t seed, OlrPoint start, GError **error)
{
    g_autoptr(OlrSpool) spool = g_new(OlrSpool, 1);

    *spool = (OlrSpool){
        .directory = g_build_filename(directory, "spool", NULL),
        .seed = seed,
        .is_directory_synced = true,
        .buffer = g_string_new(NULL),
        .last = start,
        .text = g_string_new(NULL),
        .entry.point = start,
    };
    g_autoptr(GPtrArray) names =
        directory_make(spool->directory, error) ? directory_list(spool->directory, error) : NULL;
    if (names == NULL) {
        return NULL;
    }
    for (guint i = 0; i < names->len; i++) {
        if (!scan_file(spool, names->pdata[i], error)) {
            return NULL;
        }
    }
    spool->entry.point = start;
    spool->replay_end = spool->last.mark;
    return olr_spool_sync(spool, error) ? g_steal_pointer(&spool) : NULL;
}

OlrMark olr_spool_first(const OlrSpool *spool)
{
    return spool->first;
}

OlrPoint olr_spool_last(const OlrSpool *spool)
{
    return spool->last;
}

bool olr_spool_replay(OlrSpool *spool, const OlrSpoolEntry **entry, GError **error)
{
    const OlrMark have = spool->entry.point.mark;

    *entry = NULL;
    if (!olr_mark_is_before(have, spool->replay_end)) {
        spool->first = (OlrMark){0};
        close_input(spool);
        return true;
    }
    if (spool->input == NULL || !read_entry(spool)) {
        const GList *link = spool->files.head;
        while (!olr_mark_is_before(have, ((const SpoolFile *)link->data)->last)) {
            link = link->next;
        }
        const char *path = ((const SpoolFile *)link->data)->path;
        if (!open_input(spool, path, error)) {
            return false;
        }
        if (!read_entry(spool)) {
            return error_set(error, ERROR_RETRY, "%s changed while it was read", path);
        }
    }
    *entry = &spool->entry;
    return true;
}

static bool write_buffer(OlrSpool *spool, GError **error)
{
    SpoolFile *file = g_queue_peek_tail(&spool->files);

    if (spool->buffer->len == 0) {
        return true;
    }
    if (file == NULL || file->room_bytes == 0) {
        g_autofree char *path = g_strdup_printf("%s/%016" PRIx64, spool->directory, spool->next_number++);
        add_file(spool, path, FILE_BYTES);
        file = g_queue_peek_tail(&spool->files);
    }
    FILE *output = fopen(file->path, "ae");
    if (output == NULL) {
        return error_from_errno(error, "cannot open %s", file->path);
    }
    const bool is_written = fwrite(spool->buffer->str, spool->buffer->len, 1, output) == 1;
    if (fclose(output) != 0 || !is_written) {
        return error_from_errno(error, "cannot write to %s", file->path);
    }
    file->last = spool->last.mark;
    file->room_bytes -= MIN(file->room_bytes, spool->buffer->len);
    file->is_synced = false;
    bytes_reset(&spool->buffer);
    return true;
}

bool olr_spool_append(OlrSpool *spool, const OlrSpoolEntry *entry, GError **error)
{
    const size_t length = cursor_left(&entry->text);

    if (spool->failure != NULL) {
        return error_copy(error, spool->failure);
    }
    uint8_t *header = bytes_reserve(spool->buffer, HEADER_BYTES + length);
    uint8_t *at = put_integer(header, length, sizeof(uint32_t));
    at = put_mark(put_mark(at, spool->last.mark), entry->point.mark);
    at = put_integer(at, entry->point.next, 1);
    at = put_integer(at, checksum(spool, header, entry->point.hash), CHECKSUM_BYTES);
    bytes_advance(spool->buffer, put_bytes(at, entry->text.at, length));
    spool->last = entry->point;
    return spool->buffer->len < BUFFER_BYTES || write_buffer(spool, &spool->failure) ||
           error_copy(error, spool->failure);
}

static bool sync_file(SpoolFile *file, GError **error)
{
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);

    file->is_synced = (fd >= 0 && fdatasync(fd) == 0) || error_from_errno(error, "cannot sync %s", file->path);
    if (fd >= 0) {
        close(fd);
    }
    return file->is_synced;
}

static bool sync_files(OlrSpool *spool, GError **error)
{
    for (const GList *link = spool->files.head; link != NULL; link = link->next) {
        SpoolFile *file = link->data;
        if (!file->is_synced && !sync_file(file, error)) {
            return false;
        }
    }
    spool->is_directory_synced = spool->is_directory_synced || directory_sync(spool->directory, error);
    return spool->is_directory_synced;
}

bool olr_spool_sync(OlrSpool *spool, GError **error)
{
    return (spool->failure == NULL && write_buffer(spool, &spool->failure) && sync_files(spool, &spool->failure)) ||
           error_copy(error, spool->failure);
}

bool olr_spool_release(OlrSpool *spool, OlrMark mark, GError **error)
{
    if (!olr_mark_is_before(mark, spool->last.mark)) {
        bytes_reset(&spool->buffer);
    }
    for (const SpoolFile *file; (file = g_queue_peek_head(&spool->files)) && !olr_mark_is_before(mark, file->last);) {
        if (!remove_file(file->path, error)) {
            return false;
        }
        spool_file_free(g_queue_pop_head(&spool->files));
    }
    return true;
}

bool olr_spool_clear(OlrSpool *spool, OlrPoint start, GError **error)
{
    spool->first = spool->replay_end = (OlrMark){0};
    spool->last = start;
    return olr_spool_release(spool, (OlrMark){UINT64_MAX, UINT64_MAX}, error) &&
           directory_sync(spool->directory, error);
}
