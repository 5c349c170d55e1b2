#include "trail/recovery.h"

#include "base/files.h"
#include "base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

void recovery_clear(Recovery *recovery)
{
    g_clear_pointer(&recovery->segments, g_array_unref);
    g_clear_pointer(&recovery->last_cut, g_bytes_unref);
}

/* Forgets the segments before a hole. A hole comes from a purge that a power cut partly undid, or from a damaged
 * opening block. A segment is synced before the next is begun, so only the last one can be incomplete without
 * damage. */
static bool list_segments(const char *directory, Recovery *recovery, GError **error)
{
    g_autoptr(GPtrArray) names = directory_list(directory, error);
    g_autoptr(GError) torn = NULL;

    for (guint i = 0; names != NULL && i < names->len; i++) {
        uint64_t number = 0;
        if (!segment_number(names->pdata[i], &number)) {
            continue;
        }
        if (torn != NULL) {
            log_error("trail", "drops its damaged part", torn);
        }
        if (torn != NULL || number != recovery->last_file + 1) {
            g_array_set_size(recovery->segments, 0);
            g_clear_error(&torn);
        }
        recovery->first_file = recovery->first_file != 0 ? recovery->first_file : number;
        recovery->last_file = number;
        g_autoptr(SegmentScan) scan = segment_scan_open(directory, number, &torn);
        if (scan != NULL) {
            g_array_append_val(recovery->segments, scan->segment);
        } else if (!error_is(torn, ERROR_CORRUPT)) {
            return error_pass(error, &torn);
        }
    }
    return names != NULL;
}

static void note_end(Recovery *recovery, const SegmentScan *scan, const Position *position)
{
    recovery->end = (TrailEnd){scan->segment.number, scan->offset, *position};
    g_clear_pointer(&recovery->last_cut, g_bytes_unref);
    recovery->last_cut = scan->last_cut != NULL ? g_bytes_ref(scan->last_cut) : NULL;
}

/* Leaves the end unset if no transaction up to `limit` ends in this segment or right before it. */
static bool find_end(const char *directory, uint64_t number, uint64_t floor, uint64_t limit, Recovery *recovery,
                     GError **error)
{
    g_autoptr(SegmentScan) scan = segment_scan_open(directory, number, error);

    if (scan == NULL) {
        return false;
    }
    if (!scan->segment.mid_transaction && scan->segment.start.sequence <= limit) {
        note_end(recovery, scan, &scan->segment.start);
    }
    for (;;) {
        g_autoptr(GError) failure = NULL;
        const Block *block = NULL;
        if (!segment_scan_peek(scan, UINT64_MAX, &block, &failure)) {
            return error_is(failure, ERROR_CORRUPT) || error_pass(error, &failure);
        }
        if (block == NULL || block->head.through.sequence > limit) {
            return true;
        }
        segment_scan_advance(scan, block);
        if (!block->head.open) {
            note_end(recovery, scan, &block->head.through);
        }
        if (!block->head.open && block->head.through.sequence <= floor) {
            recovery->proven_bytes = scan->offset;
        }
    }
}

bool trail_recover(const char *directory, uint64_t floor, uint64_t limit, Recovery *recovery, GError **error)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(Segment));

    *recovery = (Recovery){.segments = segments};
    if (!list_segments(directory, recovery, error)) {
        return false;
    }
    while (segments->len > 0 && recovery->end.segment == 0) {
        if (!find_end(directory, g_array_index(segments, Segment, segments->len - 1).number, floor, limit, recovery,
                      error)) {
            return false;
        }
        if (recovery->end.segment == 0) {
            g_array_set_size(segments, segments->len - 1);
        }
    }
    return recovery->end.position.sequence >= floor ||
           error_set(error, ERROR_CORRUPT,
                     "the trail in %s is damaged: it ends at sequence %" PRIu64 ", but was synced up to %" PRIu64,
                     directory, recovery->end.position.sequence, floor);
}

/* The file holds the sequence, and then its complement. */
int sync_marker_open(const char *directory, uint64_t *sequence, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "synced", NULL);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    uint8_t bytes[2 * sizeof(uint64_t)];

    if (fd < 0) {
        error_from_errno(error, "cannot open %s", path);
        return -1;
    }
    Cursor cursor = cursor_over(bytes, pread(fd, bytes, sizeof bytes, 0) == sizeof bytes ? sizeof bytes : 0);
    const uint64_t marked = cursor_u64(&cursor);
    *sequence = cursor_u64(&cursor) == ~marked ? marked : 0;
    return fd;
}

bool sync_marker_write(int fd, uint64_t sequence, const char *directory, GError **error)
{
    uint8_t bytes[2 * sizeof(uint64_t)];

    put_integer(put_integer(bytes, sequence, sizeof sequence), ~sequence, sizeof sequence);
    return segment_write(fd, cursor_over(bytes, sizeof bytes), 0, directory, error);
}
