#include "trail/dump_reader.h"

#include "base/files.h"
#include "trail/dump_decoder.h"
#include "trail/segment.h"

#include <inttypes.h>
#include <sys/stat.h>

/* How long a file may stay in the middle of a block before it counts as cut short. */
enum {
    WRITE_MS = 1000,
    LOOK_MS = 10
};

typedef struct {
    char *path;
    uint64_t number;
    uint64_t bytes; /* when it was listed */
} File;

struct DumpReader {
    GArray *files;
};

static void file_clear(void *file)
{
    g_free(((File *)file)->path);
}

static const File *file_at(const DumpReader *reader, guint index)
{
    return &g_array_index(reader->files, File, index);
}

/* Passes over one that has just been purged. */
static void add_file(DumpReader *reader, const char *path, uint64_t number)
{
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        const File file = {g_strdup(path), number, (uint64_t)status.st_size};
        g_array_append_val(reader->files, file);
    }
}

DumpReader *dump_reader_open(const char *path, GError **error)
{
    g_autoptr(DumpReader) reader = g_new(DumpReader, 1);
    struct stat status;

    reader->files = g_array_new(FALSE, FALSE, sizeof(File));
    g_array_set_clear_func(reader->files, file_clear);
    if (stat(path, &status) != 0) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode)) {
        add_file(reader, path, 0);
        return g_steal_pointer(&reader);
    }
    g_autoptr(GPtrArray) names = directory_list(path, error);
    for (guint i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
        uint64_t number = 0;
        if (segment_number(names->pdata[i], &number)) {
            add_file(reader, file, number);
        }
    }
    return names != NULL ? g_steal_pointer(&reader) : NULL;
}

void dump_reader_close(DumpReader *reader)
{
    g_array_unref(reader->files);
    g_free(reader);
}

size_t dump_reader_segments(const DumpReader *reader)
{
    return reader->files->len;
}

/* Tells a file that was listed in the middle of a write from one that has lost its end. */
static bool is_being_written(const File *file)
{
    struct stat status;

    for (int waited_ms = 0; waited_ms < WRITE_MS; waited_ms += LOOK_MS) {
        if (stat(file->path, &status) != 0 || (uint64_t)status.st_size != file->bytes) {
            return true;
        }
        if (g_get_real_time() / 1000 - status.st_mtime * 1000 > 2 * (int64_t)WRITE_MS) {
            return false;
        }
        g_usleep((gulong)LOOK_MS * 1000);
    }
    return false;
}

static bool walk_file(DumpDecoder *decoder, const File *file, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(SegmentScan) scan = segment_scan_open_file(file->path, &failure);

    if (scan == NULL && !g_file_test(file->path, G_FILE_TEST_EXISTS)) {
        /* Before anything was read, the trail just begins later. */
        return decoder->current.sequence == 0 ||
               error_set(error, ERROR_RETRY, "%s was purged before it could be read", file->path);
    }
    if (scan == NULL) {
        return is_being_written(file) || error_pass(error, &failure);
    }
    if (!dump_decoder_describe(decoder, scan->last_cut, error)) {
        return error_prefix(error, "%s is damaged: ", file->path);
    }
    while (!decoder->is_over && scan->offset < file->bytes) {
        const Block *block = NULL;
        if (!segment_scan_peek(scan, file->bytes, &block, error)) {
            return false;
        }
        if (block == NULL) {
            return is_being_written(file) ||
                   error_set(error, ERROR_CORRUPT, "%s is damaged at byte %" PRIu64 ": it ends within a block",
                             file->path, scan->offset);
        }
        if (!dump_decoder_block(decoder, block, error)) {
            return error_prefix(error, "%s is damaged at byte %" PRIu64 ": ", file->path, scan->offset);
        }
        segment_scan_advance(scan, block);
    }
    return true;
}

/* The last one before which all precedes `from`. */
static guint find_start(const DumpReader *reader, DumpBound from)
{
    for (guint i = reader->files->len; from.kind != BOUND_NONE && i-- > 1;) {
        g_autoptr(SegmentScan) scan = segment_scan_open_file(file_at(reader, i)->path, NULL);
        if (scan != NULL && !scan->segment.mid_transaction && bound_follows(from, &scan->segment.start)) {
            return i;
        }
    }
    return 0;
}

static void tell_flaw(DumpDecoder *decoder, GError **flaw)
{
    if (*flaw != NULL) {
        decoder->visitor->flaw(decoder->visitor->context, *flaw);
        dump_decoder_break(decoder);
        g_clear_error(flaw);
    }
}

static void walk_files(DumpDecoder *decoder, const DumpReader *reader, guint first, guint end)
{
    g_autoptr(GError) flaw = NULL;

    for (guint i = first; i < end && !decoder->is_over; i++) {
        const File *file = file_at(reader, i);
        if (i > first && file->number != file_at(reader, i - 1)->number + 1) {
            error_set(&flaw, ERROR_CORRUPT, "the segment before %s is missing", file->path);
            tell_flaw(decoder, &flaw);
        }
        if (!walk_file(decoder, file, &flaw)) {
            tell_flaw(decoder, &flaw);
        }
    }
}

void dump_reader_walk(const DumpReader *reader, DumpBound from, DumpBound to, const DumpVisitor *visitor)
{
    g_autoptr(DumpDecoder) decoder = dump_decoder_new(from, to, visitor);

    walk_files(decoder, reader, find_start(reader, from), reader->files->len);
    dump_decoder_finish(decoder);
}

typedef struct {
    Position found;
    GError *flaw;
} Probe;

static bool take_first(void *context, const DumpEntry *entry)
{
    ((Probe *)context)->found = entry->position;
    return entry->kind != ENTRY_RECORD;
}

static void keep_flaw(void *context, const GError *flaw)
{
    Probe *probe = context;

    probe->flaw = probe->flaw != NULL ? probe->flaw : g_error_copy(flaw);
}

/* From the blocks' envelopes alone; 0 if there is none. */
static uint64_t find_last_sequence(const DumpReader *reader, const DumpVisitor *visitor)
{
    g_autoptr(DumpDecoder) decoder = dump_decoder_new((DumpBound){UINT64_MAX, BOUND_SEQUENCE}, (DumpBound){0}, visitor);

    for (guint i = reader->files->len; decoder->current.sequence == 0 && i-- > 0;) {
        walk_files(decoder, reader, i, i + 1);
    }
    return decoder->current.sequence;
}

bool dump_reader_summarize(const DumpReader *reader, DumpSummary *summary, GError **error)
{
    Probe probe = {0};
    const DumpVisitor visitor = {take_first, NULL, keep_flaw, &probe};

    *summary = (DumpSummary){.segments = reader->files->len};
    for (guint i = 0; i < reader->files->len; i++) {
        summary->bytes += file_at(reader, i)->bytes;
    }
    dump_reader_walk(reader, (DumpBound){0}, (DumpBound){0}, &visitor);
    summary->first = probe.found;
    dump_reader_walk(reader, (DumpBound){find_last_sequence(reader, &visitor), BOUND_SEQUENCE}, (DumpBound){0},
                     &visitor);
    summary->last = probe.found;
    return probe.flaw == NULL || error_pass(error, &probe.flaw);
}
