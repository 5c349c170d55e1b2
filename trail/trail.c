#include "trail/trail.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"

#include <stdatomic.h>

struct Trail {
    char *directory;
    bool is_temporary;
    _Atomic Consumer consumer;
    atomic_bool finished;
    atomic_bool discarded;
    atomic_uint_least64_t acknowledged_bytes;

    GMutex lock; /* guards the rest */
    GArray *segments;
    TrailEnd end;
    TrailProgress progress;
    uint64_t kept_after;
    uint64_t damaged_segment;
    GPtrArray *watchers; /* of Alarm */
};

Trail *trail_new(const char *directory, GArray *segments, const TrailEnd *end, bool is_temporary)
{
    Trail *trail = g_atomic_rc_box_new0(Trail);

    g_mutex_init(&trail->lock);
    trail->directory = g_strdup(directory);
    trail->is_temporary = is_temporary;
    trail->segments = segments;
    trail->end = *end;
    trail->kept_after = UINT64_MAX;
    trail->watchers = g_ptr_array_new();
    return trail;
}

Trail *trail_ref(Trail *trail)
{
    return g_atomic_rc_box_acquire(trail);
}

static void trail_clear(void *data)
{
    Trail *trail = data;
    g_autoptr(GError) failure = NULL;

    if (trail->discarded && !directory_remove(trail->directory, &failure)) {
        log_error("trail", "cannot be removed", failure);
    }
    g_ptr_array_unref(trail->watchers);
    g_array_unref(trail->segments);
    g_free(trail->directory);
    g_mutex_clear(&trail->lock);
}

void trail_unref(Trail *trail)
{
    g_atomic_rc_box_release_full(trail, trail_clear);
}

const char *trail_directory(const Trail *trail)
{
    return trail->directory;
}

bool trail_is_temporary(const Trail *trail)
{
    return trail->is_temporary;
}

TrailEnd trail_end(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return trail->end;
}

Position trail_readable(Trail *trail)
{
    return trail_end(trail).position;
}

static void notify_watchers(const Trail *trail)
{
    for (guint i = 0; i < trail->watchers->len; i++) {
        alarm_wake(trail->watchers->pdata[i]);
    }
}

void trail_set_end(Trail *trail, const TrailEnd *end, int64_t oldest_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    if (end->segment != trail->end.segment || end->offset != trail->end.offset) {
        if (trail->progress.acknowledged.sequence >= trail->end.position.sequence) {
            trail->progress.pending_us = oldest_us != 0 ? oldest_us : end->position.time_us;
        }
        trail->end = *end;
        trail->progress.written_ms = clock_ms();
        notify_watchers(trail);
    }
}

void trail_acknowledge(Trail *trail, const Position *position)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    TrailProgress *progress = &trail->progress;
    const bool rewound = position->sequence < progress->acknowledged.sequence && position->time_us != 0;

    progress->pending_us = rewound ? position->time_us : MAX(progress->pending_us, position->time_us);
    if (position->sequence > progress->acknowledged.sequence) {
        progress->taken_ms = clock_ms();
    }
    progress->acknowledged = *position;
    progress->is_dropped = false;
    progress->heard_ms = clock_ms();
}

void trail_keep_after(Trail *trail, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    trail->kept_after = sequence;
}

void trail_acknowledge_bytes(Trail *trail, uint64_t bytes)
{
    trail->acknowledged_bytes = bytes;
}

void trail_set_consumer(Trail *trail, Consumer consumer)
{
    trail->consumer = consumer;
}

Consumer trail_consumer(Trail *trail)
{
    return trail->consumer;
}

void trail_drop_consumer(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    trail->progress.is_dropped = true;
}

TrailProgress trail_progress(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    TrailProgress progress = trail->progress;

    progress.pending_us = progress.acknowledged.sequence >= trail->end.position.sequence ? 0 : progress.pending_us;
    return progress;
}

void trail_restore_progress(Trail *trail, Position acknowledged, int64_t pending_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    trail->progress.acknowledged = acknowledged;
    trail->progress.pending_us = pending_us;
}

void trail_finish(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    trail->finished = true;
    notify_watchers(trail);
}

bool trail_is_finished(Trail *trail)
{
    return trail->finished;
}

void trail_discard(Trail *trail)
{
    trail->discarded = true;
    trail_finish(trail);
}

bool trail_is_discarded(Trail *trail)
{
    return trail->discarded;
}

void trail_watch(Trail *trail, Alarm *alarm)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    g_ptr_array_add(trail->watchers, alarm);
}

void trail_unwatch(Trail *trail, Alarm *alarm)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    g_ptr_array_remove_fast(trail->watchers, alarm);
}

static Segment *segment_at(const Trail *trail, guint index)
{
    return &g_array_index(trail->segments, Segment, index);
}

static guint count_before(const Trail *trail, uint64_t number)
{
    const uint64_t first = trail->segments->len > 0 ? segment_at(trail, 0)->number : number;
    return number > first ? (guint)MIN(number - first, trail->segments->len) : 0;
}

void trail_add_segment(Trail *trail, const Segment *segment)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    g_array_append_val(trail->segments, *segment);
}

void trail_resize_last_segment(Trail *trail, uint64_t bytes)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    segment_at(trail, trail->segments->len - 1)->bytes = bytes;
}

void trail_forget_segments_after(Trail *trail, uint64_t number)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    g_array_set_size(trail->segments, count_before(trail, number + 1));
}

static bool holds_all_after(const Segment *segment, uint64_t sequence)
{
    return segment->mid_transaction ? segment->start.sequence < sequence : segment->start.sequence <= sequence;
}

bool trail_holds_all_after(Trail *trail, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return trail->segments->len == 0 || holds_all_after(segment_at(trail, 0), sequence);
}

/* How many segments a reader at `sequence` no longer needs. The one with the readable end is always needed. */
static guint count_passed(const Trail *trail, uint64_t sequence)
{
    guint count = 0;

    while (count + 1 < trail->segments->len && segment_at(trail, count + 1)->number <= trail->end.segment &&
           holds_all_after(segment_at(trail, count + 1), sequence)) {
        count++;
    }
    return count;
}

uint64_t trail_find_segment(Trail *trail, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return segment_at(trail, count_passed(trail, sequence))->number;
}

bool trail_find_offset(Trail *trail, uint64_t offset, Segment *found)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    for (guint i = count_before(trail, trail->end.segment + 1); i-- > 0;) {
        if (segment_at(trail, i)->earlier_bytes <= offset) {
            *found = *segment_at(trail, i);
            return true;
        }
    }
    return false;
}

bool trail_purge_acknowledged(Trail *trail, GError **error)
{
    Segment first;

    return !trail_find_offset(trail, trail->acknowledged_bytes, &first) ||
           trail_purge_before(trail, first.number, error);
}

static TrailUsage measure_usage(const Trail *trail)
{
    const guint passed = count_passed(trail, trail->progress.acknowledged.sequence);
    TrailUsage usage = {.segments = trail->segments->len};
    uint64_t transaction_bytes = 0;

    for (guint i = 0; i < trail->segments->len; i++) {
        const Segment *segment = segment_at(trail, i);
        const bool has_no_commit = i + 1 < usage.segments && segment[1].mid_transaction &&
                                   segment[1].start.sequence == segment->start.sequence;

        usage.bytes += segment->bytes;
        if (i >= passed) {
            usage.backlog_bytes += segment->bytes;
            transaction_bytes = has_no_commit ? transaction_bytes + segment->bytes : 0;
            usage.transaction_bytes = MAX(usage.transaction_bytes, transaction_bytes);
        }
    }
    return usage;
}

TrailUsage trail_usage(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return measure_usage(trail);
}

uint64_t trail_plan_purge(Trail *trail, const Purge *purge)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    const guint passed = count_passed(trail, purge->sequence);
    const guint passed_by_second = count_passed(trail, trail->kept_after);
    uint64_t bytes = measure_usage(trail).bytes;
    guint count = 0;

    for (; count < passed; count++) {
        const Segment *segment = segment_at(trail, count);
        if (bytes <= purge->kept_bytes &&
            (count >= passed_by_second || !segment_is_older(trail->directory, segment->number, purge->retain_ms))) {
            break;
        }
        bytes -= segment->bytes;
    }
    return count > 0 ? segment_at(trail, count)->number : 0;
}

bool trail_purge_before(Trail *trail, uint64_t number, GError **error)
{
    g_mutex_lock(&trail->lock);
    const guint count = count_before(trail, number);
    const uint64_t first = count > 0 ? segment_at(trail, 0)->number : 0;
    g_array_remove_range(trail->segments, 0, count);
    if (trail->damaged_segment != 0 && trail->damaged_segment < number) {
        trail->damaged_segment = 0;
        notify_watchers(trail);
    }
    g_mutex_unlock(&trail->lock);
    return segments_remove(trail->directory, first, first + count, error);
}

bool trail_was_purged(Trail *trail, uint64_t number)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return count_before(trail, number + 1) == 0;
}

void trail_note_damage(Trail *trail, uint64_t number, const GError *cause)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    if (number > trail->damaged_segment && count_before(trail, number + 1) > 0) {
        log_error("trail", "drops its damaged part", cause);
        trail->damaged_segment = number;
    }
}

uint64_t trail_damage(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    return trail->damaged_segment;
}
