#include "trail/archive.h"

#include "base/files.h"
#include "trail/segment.h"
#include "trail/walk.h"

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

struct Archive {
    GArray *files;
};

static void file_clear(void *file)
{
    g_free(((File *)file)->path);
}

static const File *file_at(const Archive *archive, guint index)
{
    return &g_array_index(archive->files, File, index);
}

/* Passes over one that has just been purged. */
static void add_file(Archive *archive, const char *path, uint64_t number)
{
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        const File file = {g_strdup(path), number, (uint64_t)status.st_size};
        g_array_append_val(archive->files, file);
    }
}

Archive *archive_open(const char *path, GError **error)
{
    g_autoptr(Archive) archive = g_new(Archive, 1);
    struct stat status;

    archive->files = g_array_new(FALSE, FALSE, sizeof(File));
    g_array_set_clear_func(archive->files, file_clear);
    if (stat(path, &status) != 0) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode)) {
        add_file(archive, path, 0);
        return g_steal_pointer(&archive);
    }
    g_autoptr(GPtrArray) names = directory_list(path, error);
    for (guint i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
        uint64_t number = 0;
        if (segment_number(names->pdata[i], &number)) {
            add_file(archive, file, number);
        }
    }
    return names != NULL ? g_steal_pointer(&archive) : NULL;
}

void archive_close(Archive *archive)
{
    g_array_unref(archive->files);
    g_free(archive);
}

size_t archive_segments(const Archive *archive)
{
    return archive->files->len;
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

static bool walk_file(Walk *walk, const File *file, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(SegmentScan) scan = segment_scan_open_file(file->path, &failure);

    if (scan == NULL && !g_file_test(file->path, G_FILE_TEST_EXISTS)) {
        /* Before anything was read, the trail just begins later. */
        return walk->current.sequence == 0 ||
               error_set(error, ERROR_RETRY, "%s was purged before it could be read", file->path);
    }
    if (scan == NULL) {
        return is_being_written(file) || error_pass(error, &failure);
    }
    if (!walk_describe(walk, scan->description, error)) {
        return error_prefix(error, "%s is damaged: ", file->path);
    }
    while (!walk->is_over && scan->offset < file->bytes) {
        const Block *block = NULL;
        if (!segment_scan_peek(scan, file->bytes, &block, error)) {
            return false;
        }
        if (block == NULL) {
            return is_being_written(file) ||
                   error_set(error, ERROR_CORRUPT, "%s is damaged at byte %" PRIu64 ": it ends within a block",
                             file->path, scan->offset);
        }
        if (!walk_block(walk, block, error)) {
            return error_prefix(error, "%s is damaged at byte %" PRIu64 ": ", file->path, scan->offset);
        }
        segment_scan_pass(scan, block);
    }
    return true;
}

/* The last one before which all precedes `from`. */
static guint find_start(const Archive *archive, Bound from)
{
    for (guint i = archive->files->len; from.kind != BOUND_NONE && i-- > 1;) {
        g_autoptr(SegmentScan) scan = segment_scan_open_file(file_at(archive, i)->path, NULL);
        if (scan != NULL && !scan->segment.mid_transaction && bound_follows(from, &scan->segment.start)) {
            return i;
        }
    }
    return 0;
}

static void tell_flaw(Walk *walk, GError **flaw)
{
    if (*flaw != NULL) {
        walk->visitor->flaw(walk->visitor->context, *flaw);
        walk_break(walk);
        g_clear_error(flaw);
    }
}

static void walk_files(Walk *walk, const Archive *archive, guint first, guint end)
{
    g_autoptr(GError) flaw = NULL;

    for (guint i = first; i < end && !walk->is_over; i++) {
        const File *file = file_at(archive, i);
        if (i > first && file->number != file_at(archive, i - 1)->number + 1) {
            error_set(&flaw, ERROR_CORRUPT, "the segment before %s is missing", file->path);
            tell_flaw(walk, &flaw);
        }
        if (!walk_file(walk, file, &flaw)) {
            tell_flaw(walk, &flaw);
        }
    }
}

void archive_walk(const Archive *archive, Bound from, Bound to, const ArchiveVisitor *visitor)
{
    g_autoptr(Walk) walk = walk_new(from, to, visitor);

    walk_files(walk, archive, find_start(archive, from), archive->files->len);
    walk_finish(walk);
}

typedef struct {
    Position found;
    GError *flaw;
} Probe;

static bool take_first(void *context, const Entry *entry)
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
static uint64_t find_last_sequence(const Archive *archive, const ArchiveVisitor *visitor)
{
    g_autoptr(Walk) walk = walk_new((Bound){UINT64_MAX, BOUND_SEQUENCE}, (Bound){0}, visitor);

    for (guint i = archive->files->len; walk->current.sequence == 0 && i-- > 0;) {
        walk_files(walk, archive, i, i + 1);
    }
    return walk->current.sequence;
}

bool archive_summarize(const Archive *archive, ArchiveSummary *summary, GError **error)
{
    Probe probe = {0};
    const ArchiveVisitor visitor = {take_first, NULL, keep_flaw, &probe};

    *summary = (ArchiveSummary){.segments = archive->files->len};
    for (guint i = 0; i < archive->files->len; i++) {
        summary->bytes += file_at(archive, i)->bytes;
    }
    archive_walk(archive, (Bound){0}, (Bound){0}, &visitor);
    summary->first = probe.found;
    archive_walk(archive, (Bound){find_last_sequence(archive, &visitor), BOUND_SEQUENCE}, (Bound){0}, &visitor);
    summary->last = probe.found;
    return probe.flaw == NULL || error_pass(error, &probe.flaw);
}
