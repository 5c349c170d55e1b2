#include "trail/writer.h"

#include "base/files.h"
#include "trail/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct TrailWriter {
    Trail *trail;
    ConfigTrail config;
    bool temporary;
    int fd; /* of the last segment; -1 if there is none */
    uint64_t segment;
    uint64_t size;
    TrailEnd committed;
    bool mid_transaction;
    GBytes *description;
    TrailEnd synced;
    GBytes *synced_description;
    bool directory_changed;
    bool broken;
};

static const char *directory_of(const TrailWriter *writer)
{
    return trail_directory(writer->trail);
}

static void close_segment(TrailWriter *writer)
{
    if (writer->fd >= 0) {
        close(writer->fd);
        writer->fd = -1;
    }
}

static bool check_usable(const TrailWriter *writer, GError **error)
{
    return !writer->broken ||
           error_set(error, ERROR_PROBLEM, "the trail in %s has failed before", directory_of(writer));
}

/* Passes on whether an operation succeeded, and remembers if it did not. */
static bool outcome(TrailWriter *writer, bool succeeded)
{
    writer->broken = writer->broken || !succeeded;
    return succeeded;
}

static bool sync_files(TrailWriter *writer, GError **error)
{
    if (writer->fd >= 0 && fdatasync(writer->fd) != 0) {
        return error_from_errno(error, "cannot sync the trail in %s", directory_of(writer));
    }
    if (writer->directory_changed && !directory_sync(directory_of(writer), error)) {
        return false;
    }
    writer->directory_changed = false;
    return true;
}

static void share_bytes(GBytes **to, GBytes *from)
{
    g_clear_pointer(to, g_bytes_unref);
    *to = from != NULL ? g_bytes_ref(from) : NULL;
}

static void note_synced(TrailWriter *writer)
{
    writer->synced = writer->committed;
    share_bytes(&writer->synced_description, writer->description);
}

/* Makes the files end where the last whole transaction does. */
static bool cut_back(TrailWriter *writer, GError **error)
{
    const bool removes = writer->segment > writer->committed.segment;

    close_segment(writer);
    trail_forget_segments_after(writer->trail, writer->committed.segment);
    for (; writer->segment > writer->committed.segment; writer->segment--) {
        g_autofree char *path = segment_path(directory_of(writer), writer->segment);
        if (unlink(path) != 0 && errno != ENOENT) {
            return error_from_errno(error, "cannot remove %s", path);
        }
    }
    /* A power cut must not bring those back behind what is written next. */
    if (removes && !directory_sync(directory_of(writer), error)) {
        return false;
    }
    writer->size = writer->committed.offset;
    writer->mid_transaction = false;
    if (writer->segment == 0) {
        return true;
    }
    g_autofree char *path = segment_path(directory_of(writer), writer->segment);
    writer->fd = open(path, O_WRONLY | O_CLOEXEC);
    return (writer->fd >= 0 && (lseek(writer->fd, 0, SEEK_END) == (off_t)writer->size ||
                                (ftruncate(writer->fd, (off_t)writer->size) == 0 && fdatasync(writer->fd) == 0))) ||
           error_from_errno(error, "cannot cut %s back", path);
}

static TrailWriter *writer_new(const char *directory, const ConfigTrail *config, Recovery *recovery)
{
    TrailWriter *writer = g_new0(TrailWriter, 1);

    writer->trail = trail_new(directory, g_steal_pointer(&recovery->segments), &recovery->end);
    writer->config = *config;
    writer->fd = -1;
    writer->segment = recovery->last_file;
    writer->committed = recovery->end;
    writer->description = g_steal_pointer(&recovery->description);
    return writer;
}

static TrailWriter *recover(const char *directory, const ConfigTrail *config, uint64_t floor, uint64_t limit,
                            GError **error)
{
    g_auto(Recovery) recovery = {0};

    if (!directory_make(directory, error) || !trail_recover(directory, floor, limit, &recovery, error)) {
        return NULL;
    }
    g_autoptr(TrailWriter) writer = writer_new(directory, config, &recovery);
    writer->directory_changed = true;
    /* A killed process leaves whole transactions that it had not synced. */
    if (!cut_back(writer, error) || (writer->committed.position.sequence > floor && !sync_files(writer, error))) {
        return NULL;
    }
    note_synced(writer);
    return g_steal_pointer(&writer);
}

TrailWriter *trail_writer_open(const char *directory, const ConfigTrail *config, GError **error)
{
    return recover(directory, config, 0, UINT64_MAX, error);
}

TrailWriter *trail_writer_open_at(const char *directory, const ConfigTrail *config, uint64_t sequence, GError **error)
{
    return recover(directory, config, sequence, sequence, error);
}

TrailWriter *trail_writer_open_temporary(const char *directory, const ConfigTrail *config, GError **error)
{
    if (g_mkdir_with_parents(directory, S_IRWXU) != 0) {
        error_from_errno(error, "cannot make the directory %s", directory);
        return NULL;
    }
    TrailWriter *writer =
        writer_new(directory, config, &(Recovery){.segments = g_array_new(FALSE, FALSE, sizeof(Segment))});
    writer->temporary = true;
    return writer;
}

void trail_writer_close(TrailWriter *writer)
{
    close_segment(writer);
    if (!writer->temporary) {
        trail_finish(writer->trail);
    }
    g_clear_pointer(&writer->description, g_bytes_unref);
    g_clear_pointer(&writer->synced_description, g_bytes_unref);
    trail_unref(writer->trail);
    g_free(writer);
}

Trail *trail_writer_trail(const TrailWriter *writer)
{
    return writer->trail;
}

Position trail_writer_position(const TrailWriter *writer)
{
    return writer->committed.position;
}

bool trail_writer_last_cut(const TrailWriter *writer, Pb__Cut **cut, GError **error)
{
    *cut = NULL;
    if (writer->description == NULL) {
        return true;
    }
    Cursor bytes = cursor_over_bytes(writer->description);
    Block block;
    bool found = false;
    if (!block_parse(&bytes, &block, &found, error)) {
        return false;
    }
    *cut = found ? block_cut(&block, error) : NULL;
    return *cut != NULL ||
           (!found && error_set(error, ERROR_CORRUPT, "the last cut in %s is torn", directory_of(writer)));
}

static bool begin_segment(TrailWriter *writer, GError **error)
{
    const Segment segment = {writer->segment + 1, writer->committed.position, writer->mid_transaction};

    if (writer->fd >= 0 && !writer->temporary && !sync_files(writer, error)) {
        return false;
    }
    close_segment(writer);
    writer->fd = segment_create(directory_of(writer), &segment, writer->description, &writer->size, error);
    writer->segment = segment.number;
    writer->directory_changed = true;
    trail_add_segment(writer->trail, &segment);
    return writer->fd >= 0;
}

bool trail_writer_append(TrailWriter *writer, const Block *block, GError **error)
{
    if (trail_is_discarded(writer->trail)) {
        return true;
    }
    const bool has_room = writer->fd >= 0 && writer->size < writer->config.segment_bytes;
    if (!check_usable(writer, error) ||
        !outcome(writer, (has_room || begin_segment(writer, error)) &&
                             segment_write(writer->fd, block->whole, writer->size, directory_of(writer), error))) {
        return false;
    }
    writer->size += cursor_left(&block->whole);
    writer->mid_transaction = block->head.open;
    if (!block->head.open) {
        writer->committed = (TrailEnd){writer->segment, writer->size, block->head.through};
    }
    if (block->head.describes) {
        g_clear_pointer(&writer->description, g_bytes_unref);
        writer->description = g_bytes_new(block->whole.at, cursor_left(&block->whole));
    }
    return true;
}

bool trail_writer_revert(TrailWriter *writer, GError **error)
{
    writer->committed = writer->synced;
    share_bytes(&writer->description, writer->synced_description);
    writer->broken = !cut_back(writer, error);
    return !writer->broken;
}

bool trail_writer_sync(TrailWriter *writer, GError **error)
{
    const bool is_due = writer->committed.position.sequence != writer->synced.position.sequence;

    if (!check_usable(writer, error) || (is_due && !outcome(writer, sync_files(writer, error)))) {
        return false;
    }
    note_synced(writer);
    return true;
}

void trail_writer_publish(TrailWriter *writer)
{
    trail_set_end(writer->trail, &writer->committed);
}

bool trail_writer_purge(TrailWriter *writer, GError **error)
{
    const uint64_t acknowledged = trail_progress(writer->trail).acknowledged.sequence;
    const uint64_t synced = writer->synced.position.sequence;

    if (writer->temporary) {
        return trail_purge(writer->trail, acknowledged, 0, error);
    }
    /* One short of what is synced, so that the segment which holds that end stays: the next may not be on disk. */
    return synced == 0 || trail_purge(writer->trail, MIN(acknowledged, synced - 1), writer->config.retain_ms, error);
}

bool trail_writer_sink(void *writer, const Block *block, GError **error)
{
    if (!trail_writer_append(writer, block, error)) {
        return false;
    }
    trail_writer_publish(writer);
    return !((TrailWriter *)writer)->temporary || trail_writer_purge(writer, error);
}
