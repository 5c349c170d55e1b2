#include "trail/writer.h"

#include "base/files.h"
#include "trail/disk_space.h"
#include "trail/last_cut.h"
#include "trail/recovery.h"

#include <fcntl.h>
#include <unistd.h>

/* If the reader of a temporary trail is this near its end, the writer ignores the floor, so a load cannot get stuck. */
enum {
    NEAR_SEGMENTS = 2,
    AWAIT_MS = 50
};

struct TrailWriter {
    Trail *trail;
    ConfigTrail config;
    int marker_fd; /* of the sync marker, or -1 */
    int fd;        /* of the last segment; -1 if there is none */
    uint64_t segment;
    uint64_t old_segment; /* the last that has an older format, and so takes no more blocks; or 0 */
    uint64_t size;
    uint64_t appended_bytes;
    TrailEnd committed;
    int64_t unpublished_us; /* the time of the first transaction that readers cannot see yet, or 0 */
    bool mid_transaction;
    GBytes *last_cut;
    TrailEnd synced;
    GBytes *synced_cut;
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
static bool track_failure(TrailWriter *writer, bool succeeded)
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
    share_bytes(&writer->synced_cut, writer->last_cut);
}

/* One at a time from the last, and each durably. Otherwise a crash could leave a hole, and recovery would drop all that
 * lies before it. Nor may a power cut bring a removed segment back after new blocks are written. */
static bool remove_uncommitted_segments(TrailWriter *writer, GError **error)
{
    for (; writer->segment > writer->committed.segment; writer->segment--) {
        if (!segments_remove(directory_of(writer), writer->segment, writer->segment + 1, error) ||
            !directory_sync(directory_of(writer), error)) {
            return false;
        }
    }
    return true;
}

/* Makes the files end where the last whole transaction does. */
static bool truncate_to_commit(TrailWriter *writer, GError **error)
{
    close_segment(writer);
    trail_forget_segments_after(writer->trail, writer->committed.segment);
    if (!remove_uncommitted_segments(writer, error)) {
        return false;
    }
    writer->size = writer->committed.offset;
    writer->mid_transaction = false;
    if (writer->segment == 0) {
        return true;
    }
    g_autofree char *path = segment_path(directory_of(writer), writer->segment);
    trail_resize_last_segment(writer->trail, writer->size);
    writer->fd = open(path, O_RDWR | O_CLOEXEC);
    return (writer->fd >= 0 && (lseek(writer->fd, 0, SEEK_END) == (off_t)writer->size ||
                                (ftruncate(writer->fd, (off_t)writer->size) == 0 && fdatasync(writer->fd) == 0))) ||
           error_from_errno(error, "cannot truncate %s", path);
}

static TrailWriter *writer_new(const char *directory, const ConfigTrail *config, Recovery *recovery, bool is_temporary)
{
    TrailWriter *writer = g_new0(TrailWriter, 1);

    for (guint i = 0; i < recovery->segments->len; i++) {
        const Segment *segment = &g_array_index(recovery->segments, Segment, i);
        writer->old_segment = segment->has_older_format ? segment->number : writer->old_segment;
    }
    writer->trail = trail_new(directory, g_steal_pointer(&recovery->segments), &recovery->end, is_temporary);
    writer->config = *config;
    writer->config.segment_bytes = trail_segment_bytes(directory, config);
    writer->fd = writer->marker_fd = -1;
    writer->segment = recovery->last_file;
    writer->committed = recovery->end;
    writer->last_cut = g_steal_pointer(&recovery->last_cut);
    return writer;
}

static TrailWriter *recover(const char *directory, const ConfigTrail *config, uint64_t floor, uint64_t limit,
                            GError **error)
{
    g_auto(Recovery) recovery = {0};

    if (!trail_recover(directory, floor, limit, &recovery, error) ||
        (recovery.segments->len > 0 && !segments_remove(directory, recovery.first_file,
                                                        g_array_index(recovery.segments, Segment, 0).number, error))) {
        return NULL;
    }
    g_autoptr(TrailWriter) writer = writer_new(directory, config, &recovery, false);
    writer->directory_changed = true;
    if (!truncate_to_commit(writer, error)) {
        return NULL;
    }
    /* A killed process leaves blocks that it had not synced. Another sync is not enough: if the last one failed, the
     * cache shows those pages as clean. They cannot be removed either, because capture may have acknowledged more than
     * its sync marker says. */
    if (recovery.proven_bytes < writer->size &&
        !(segment_rewrite(writer->fd, recovery.proven_bytes, writer->size, directory, error) &&
          sync_files(writer, error))) {
        return NULL;
    }
    note_synced(writer);
    return g_steal_pointer(&writer);
}

TrailWriter *trail_writer_open(const char *directory, const ConfigTrail *config, GError **error)
{
    uint64_t synced = 0;
    const int marker_fd = directory_make(directory, error) ? sync_marker_open(directory, &synced, error) : -1;
    TrailWriter *writer = marker_fd >= 0 ? recover(directory, config, synced, UINT64_MAX, error) : NULL;

    if (writer != NULL) {
        writer->marker_fd = marker_fd;
    } else if (marker_fd >= 0) {
        close(marker_fd);
    }
    return writer;
}

TrailWriter *trail_writer_open_at(const char *directory, const ConfigTrail *config, uint64_t sequence, GError **error)
{
    return directory_make(directory, error) ? recover(directory, config, sequence, sequence, error) : NULL;
}

TrailWriter *trail_writer_open_temporary(const char *directory, const ConfigTrail *config, GError **error)
{
    if (g_mkdir_with_parents(directory, S_IRWXU) != 0) {
        error_from_errno(error, "cannot make the directory %s", directory);
        return NULL;
    }
    return writer_new(directory, config, &(Recovery){.segments = g_array_new(FALSE, FALSE, sizeof(Segment))}, true);
}

void trail_writer_close(TrailWriter *writer)
{
    close_segment(writer);
    if (writer->marker_fd >= 0) {
        close(writer->marker_fd);
    }
    if (!trail_is_temporary(writer->trail)) {
        trail_finish(writer->trail);
    }
    g_clear_pointer(&writer->last_cut, g_bytes_unref);
    g_clear_pointer(&writer->synced_cut, g_bytes_unref);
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
    *cut = writer->last_cut != NULL ? last_cut_read(writer->last_cut, error) : NULL;
    return writer->last_cut == NULL || *cut != NULL;
}

static bool begin_segment(TrailWriter *writer, GError **error)
{
    const Segment segment = {writer->segment + 1, writer->committed.position,
                             .mid_transaction = writer->mid_transaction, .earlier_bytes = writer->appended_bytes};

    if (!last_cut_merge(&writer->last_cut, error) ||
        (writer->fd >= 0 && !trail_is_temporary(writer->trail) && !sync_files(writer, error))) {
        return false;
    }
    close_segment(writer);
    writer->fd = segment_create(directory_of(writer), &segment, writer->last_cut, &writer->size, error);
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
    const bool has_room =
        writer->fd >= 0 && writer->size < writer->config.segment_bytes && writer->segment > writer->old_segment;
    if (!check_usable(writer, error) || !track_failure(writer, (has_room || begin_segment(writer, error)) &&
                                                                   segment_write(writer->fd, block->whole, writer->size,
                                                                                 directory_of(writer), error))) {
        return false;
    }
    writer->size += cursor_left(&block->whole);
    writer->appended_bytes += cursor_left(&block->whole);
    trail_resize_last_segment(writer->trail, writer->size);
    writer->mid_transaction = block->head.open;
    if (!block->head.open) {
        writer->committed = (TrailEnd){writer->segment, writer->size, block->head.through};
        if (writer->unpublished_us == 0) {
            writer->unpublished_us = block->head.oldest_us != 0 ? block->head.oldest_us : block->head.through.time_us;
        }
    }
    if (block->head.is_cut) {
        last_cut_add(&writer->last_cut, block);
    }
    return true;
}

bool trail_writer_revert(TrailWriter *writer, GError **error)
{
    writer->committed = writer->synced;
    share_bytes(&writer->last_cut, writer->synced_cut);
    writer->broken = !truncate_to_commit(writer, error);
    return !writer->broken;
}

bool trail_writer_sync(TrailWriter *writer, GError **error)
{
    const bool is_due = writer->committed.position.sequence != writer->synced.position.sequence;

    if (!check_usable(writer, error) || (is_due && !track_failure(writer, sync_files(writer, error)))) {
        return false;
    }
    note_synced(writer);
    return !is_due || writer->marker_fd < 0 ||
           sync_marker_write(writer->marker_fd, writer->synced.position.sequence, directory_of(writer), error);
}

void trail_writer_publish(TrailWriter *writer)
{
    trail_set_end(writer->trail, &writer->committed, writer->unpublished_us);
    writer->unpublished_us = 0;
}

bool trail_writer_is_mid_transaction(const TrailWriter *writer)
{
    return writer->mid_transaction;
}

/* Removes the segments up to `last`. First begins a new one, whose first block shows readers the gap. */
static bool drop_segments(TrailWriter *writer, uint64_t last, GError **error)
{
    const Position end = writer->committed.position;
    const BlockHead head = {.after = end.sequence, .after_time_us = end.time_us, .through = end};
    g_autoptr(GString) bytes = g_string_new(NULL);
    const Block gap = block_encode(&head, "", 0, NULL, bytes);

    if (!track_failure(writer, begin_segment(writer, error) && trail_writer_append(writer, &gap, error) &&
                                   sync_files(writer, error))) {
        return false;
    }
    note_synced(writer);
    trail_writer_publish(writer);
    return trail_purge_before(writer->trail, last + 1, error);
}

/* The last segments of many trails add up to much space, but a new segment needs a little itself. */
static bool new_segment_saves_space(const TrailWriter *writer)
{
    const uint64_t cost_bytes =
        SMALL_SEGMENT_BYTES + (writer->last_cut != NULL ? g_bytes_get_size(writer->last_cut) : 0);

    return trail_usage(writer->trail).bytes > cost_bytes &&
           disk_space_available(directory_of(writer), &writer->config, DISK_FOR_UPKEEP) > (int64_t)cost_bytes;
}

bool trail_writer_purge(TrailWriter *writer, GError **error)
{
    Trail *trail = writer->trail;
    const uint64_t synced = writer->synced.position.sequence;
    const bool is_all_synced = writer->committed.position.sequence == synced && !writer->mid_transaction;

    if (trail_damage(trail) != 0 && is_all_synced) {
        return drop_segments(writer, trail_damage(trail), error);
    }
    if (synced == 0 || (writer->size < SMALL_SEGMENT_BYTES && trail_was_purged(trail, writer->segment - 1))) {
        return true;
    }
    const TrailProgress progress = trail_progress(trail);
    const uint64_t passed = progress.is_dropped ? synced : progress.acknowledged.sequence;
    const int64_t room_bytes = disk_space_available(directory_of(writer), &writer->config, DISK_FOR_CAPTURE);
    if (room_bytes <= 0 && is_all_synced && passed >= synced && new_segment_saves_space(writer)) {
        return drop_segments(writer, writer->segment, error);
    }
    const Purge purge = {
        /* The segment with the last synced transaction must stay, because the next may not be on disk yet. */
        .sequence = MIN(passed, synced - 1),
        .retain_ms = writer->config.retain_ms,
        .kept_bytes = progress.is_dropped || room_bytes <= 0 ? 0 : trail_purge_target_bytes(&writer->config),
    };
    return trail_purge_before(trail, trail_plan_purge(trail, &purge), error);
}

bool trail_writer_drop_consumer(TrailWriter *writer, GError **error)
{
    trail_drop_consumer(writer->trail);
    return trail_writer_purge(writer, error);
}

bool trail_writer_lacks_room(const TrailWriter *writer)
{
    g_autoptr(GError) ignored = NULL;

    /* A reader purges only as it goes on, and it may be waiting at the end. */
    if (!trail_purge_acknowledged(writer->trail, &ignored)) {
        return false;
    }
    return writer->segment > NEAR_SEGMENTS && !trail_was_purged(writer->trail, writer->segment - NEAR_SEGMENTS) &&
           !trail_is_discarded(writer->trail) &&
           disk_space_available(directory_of(writer), &writer->config, DISK_FOR_SNAPSHOT) <= 0;
}

bool trail_writer_await_room(TrailWriter *writer, Latch *latch, GError **error)
{
    while (trail_writer_lacks_room(writer)) {
        if (!latch_sleep(latch, AWAIT_MS, error)) {
            return false;
        }
    }
    return true;
}

bool trail_writer_sink(void *writer, const Block *block, GError **error)
{
    if (!trail_writer_append(writer, block, error)) {
        return false;
    }
    trail_writer_publish(writer);
    return true;
}
