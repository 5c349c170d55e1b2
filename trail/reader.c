#include "trail/reader.h"

#include "trail/last_cut.h"

#include <sys/stat.h>

struct TrailReader {
    Trail *trail;
    Position after;
    uint64_t offset;  /* instead of that, in a temporary trail */
    uint64_t segment; /* the last that it has opened */
    SegmentScan *scan;
    bool positioned;
    GBytes *last_cut; /* the part that has not been read yet */
};

TrailReader *trail_reader_new(Trail *trail, const Position *after)
{
    TrailReader *reader = g_new0(TrailReader, 1);

    reader->trail = trail_ref(trail);
    reader->after = *after;
    return reader;
}

TrailReader *trail_reader_new_at(Trail *trail, uint64_t offset)
{
    TrailReader *reader = trail_reader_new(trail, &(Position){0});

    reader->offset = offset;
    return reader;
}

void trail_reader_free(TrailReader *reader)
{
    g_clear_pointer(&reader->scan, segment_scan_close);
    g_clear_pointer(&reader->last_cut, g_bytes_unref);
    trail_unref(reader->trail);
    g_free(reader);
}

static bool open_segment(TrailReader *reader, uint64_t number, GError **error)
{
    g_clear_pointer(&reader->scan, segment_scan_close);
    reader->segment = number;
    reader->scan = segment_scan_open(trail_directory(reader->trail), number, error);
    return reader->scan != NULL &&
           (!trail_is_temporary(reader->trail) || trail_purge_acknowledged(reader->trail, error));
}

static bool fail_incomplete_block(const TrailReader *reader, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "%s ends in the middle of a block", reader->scan->path);
}

/* Leaves the segments that are read to their end, and finds how far the current one may be read. */
static bool find_limit(TrailReader *reader, const TrailEnd *end, uint64_t *limit, GError **error)
{
    while (reader->scan->segment.number < end->segment) {
        struct stat status;
        if (fstat(reader->scan->fd, &status) != 0) {
            return error_from_errno(error, "cannot read %s", reader->scan->path);
        }
        *limit = (uint64_t)status.st_size;
        if (reader->scan->offset < *limit) {
            return true;
        }
        if (reader->scan->block_end > *limit) {
            return fail_incomplete_block(reader, error);
        }
        if (!open_segment(reader, reader->scan->segment.number + 1, error)) {
            return false;
        }
    }
    *limit = end->offset;
    return true;
}

/* Skips the blocks before the reader's position. The trail must have reached that position. */
static bool seek(TrailReader *reader, const TrailEnd *end, GError **error)
{
    const uint64_t sequence = reader->after.epoch == end->position.epoch ? reader->after.sequence : 0;
    uint64_t limit = 0;

    if (!open_segment(reader, MIN(trail_find_segment(reader->trail, sequence), end->segment), error)) {
        return false;
    }
    for (;;) {
        const Block *block = NULL;
        if (!find_limit(reader, end, &limit, error) || !segment_scan_peek(reader->scan, limit, &block, error)) {
            return false;
        }
        if (block == NULL && reader->scan->offset < limit) {
            return fail_incomplete_block(reader, error);
        }
        if (block == NULL || (block->head.through.sequence > sequence && block->head.part == 0)) {
            /* If a cut comes next, the reader begins with that one. */
            if (block != NULL && block->head.is_cut) {
                segment_scan_advance(reader->scan, block);
            }
            reader->last_cut = g_steal_pointer(&reader->scan->last_cut);
            reader->positioned = true;
            return last_cut_merge(&reader->last_cut, error);
        }
        segment_scan_advance(reader->scan, block);
    }
}

static bool seek_offset(TrailReader *reader, GError **error)
{
    Segment segment;

    if (!trail_find_offset(reader->trail, reader->offset, &segment)) {
        return error_set(error, ERROR_RETRY, "the first part of the snapshot is gone");
    }
    reader->positioned = true;
    return open_segment(reader, segment.number, error) &&
           segment_scan_skip(reader->scan, reader->offset - segment.earlier_bytes, error);
}

static void read_last_cut(TrailReader *reader, size_t length, GString *out)
{
    g_autoptr(GBytes) bytes = g_steal_pointer(&reader->last_cut);
    const size_t size = g_bytes_get_size(bytes);

    g_string_append_len(out, g_bytes_get_data(bytes, NULL), (gssize)MIN(length, size));
    if (length < size) {
        reader->last_cut = g_bytes_new_from_bytes(bytes, length, size - length);
    }
}

static bool can_seek(const TrailReader *reader, const TrailEnd *end)
{
    return end->position.sequence != 0 && trail_damage(reader->trail) == 0 &&
           (reader->after.epoch != end->position.epoch || reader->after.sequence <= end->position.sequence);
}

static bool read_next(TrailReader *reader, size_t length, GString *out, GError **error)
{
    const TrailEnd end = trail_end(reader->trail);

    uint64_t limit = 0;

    if (trail_is_finished(reader->trail)) {
        return error_set(error, ERROR_RETRY, "the trail was closed");
    }
    if (!reader->positioned) {
        if (!can_seek(reader, &end)) {
            return true;
        }
        if (trail_is_temporary(reader->trail) ? !seek_offset(reader, error) : !seek(reader, &end, error)) {
            return false;
        }
    }
    if (reader->last_cut != NULL) {
        read_last_cut(reader, length, out);
        return true;
    }
    if (!find_limit(reader, &end, &limit, error)) {
        return false;
    }
    return reader->scan->offset >= limit || segment_scan_copy(reader->scan, limit, length, out, error);
}

bool trail_reader_read(TrailReader *reader, size_t length, GString *out, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (read_next(reader, length, out, &failure)) {
        return true;
    }
    if (!error_is(failure, ERROR_CORRUPT)) {
        return error_pass(error, &failure);
    }
    trail_note_damage(reader->trail, reader->segment, failure);
    return error_set(error, ERROR_RETRY, "%s",
                     trail_was_purged(reader->trail, reader->segment) ? "the trail has been purged past this point"
                                                                      : failure->message);
}

bool trail_reader_read_cached(TrailReader *reader, size_t length, GString *out)
{
    const TrailEnd end = trail_end(reader->trail);

    if (trail_is_finished(reader->trail)) {
        return false;
    }
    if (!reader->positioned) {
        return !can_seek(reader, &end);
    }
    return reader->last_cut == NULL && reader->scan->segment.number >= end.segment &&
           (reader->scan->offset >= end.offset || segment_scan_copy_cached(reader->scan, end.offset, length, out));
}

void trail_reader_report_damage(TrailReader *reader, const char *cause)
{
    g_autoptr(GError) failure = NULL;

    error_set(&failure, ERROR_CORRUPT, "what was sent from %s is damaged: %s", trail_directory(reader->trail), cause);
    trail_note_damage(reader->trail, reader->segment, failure);
}
