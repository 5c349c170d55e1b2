#include "trail/trail.h"

#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    void (*notify)(void *context);
    void *context;
} Watcher;

struct Trail {
    char *directory;
    atomic_bool finished;
    atomic_bool discarded;

    GMutex lock; /* guards the rest */
    GArray *segments;
    TrailEnd end;
    TrailProgress progress;
    GArray *watchers;
};

Trail *trail_new(const char *directory, GArray *segments, const TrailEnd *end)
{
    Trail *trail = g_atomic_rc_box_new0(Trail);

    g_mutex_init(&trail->lock);
    trail->directory = g_strdup(directory);
    trail->segments = segments;
    trail->end = *end;
    trail->watchers = g_array_new(FALSE, FALSE, sizeof(Watcher));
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
        log_error("trail", "is left behind", failure);
    }
    g_array_unref(trail->watchers);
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
        const Watcher *watcher = &g_array_index(trail->watchers, Watcher, i);
        watcher->notify(watcher->context);
    }
}

void trail_set_end(Trail *trail, const TrailEnd *end)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    if (end->segment != trail->end.segment || end->offset != trail->end.offset) {
        if (trail->progress.acknowledged.sequence >= trail->end.position.sequence) {
            trail->progress.pending_us = end->position.time_us;
        }
        trail->end = *end;
        notify_watchers(trail);
    }
}

void trail_acknowledge(Trail *trail, const Position *position)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    TrailProgress *progress = &trail->progress;
    const bool rewound = position->sequence < progress->acknowledged.sequence && position->time_us != 0;

    progress->pending_us = rewound ? position->time_us : MAX(progress->pending_us, position->time_us);
    progress->acknowledged = *position;
}

TrailProgress trail_progress(Trail *trail)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    const bool caught_up = trail->progress.acknowledged.sequence >= trail->end.position.sequence;

    return (TrailProgress){trail->progress.acknowledged, caught_up ? 0 : trail->progress.pending_us};
}

void trail_restore_progress(Trail *trail, const TrailProgress *progress)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    trail->progress = *progress;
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

void trail_watch(Trail *trail, void (*notify)(void *context), void *context)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    const Watcher watcher = {notify, context};

    g_array_append_val(trail->watchers, watcher);
}

void trail_unwatch(Trail *trail, void *context)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    for (guint i = 0; i < trail->watchers->len; i++) {
        if (g_array_index(trail->watchers, Watcher, i).context == context) {
            g_array_remove_index_fast(trail->watchers, i);
            return;
        }
    }
}

static Segment *segment_at(const Trail *trail, guint index)
{
    return &g_array_index(trail->segments, Segment, index);
}

void trail_add_segment(Trail *trail, const Segment *segment)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    g_array_append_val(trail->segments, *segment);
}

void trail_forget_segments_after(Trail *trail, uint64_t number)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);

    while (trail->segments->len > 0 && segment_at(trail, trail->segments->len - 1)->number > number) {
        g_array_set_size(trail->segments, trail->segments->len - 1);
    }
}

uint64_t trail_find_segment(Trail *trail, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    guint index = 0;

    while (index + 1 < trail->segments->len && segment_at(trail, index + 1)->number <= trail->end.segment &&
           segment_can_start(segment_at(trail, index + 1), sequence)) {
        index++;
    }
    return segment_at(trail, index)->number;
}

/* Takes the oldest segment off the list and returns its path, if it is due. */
static char *take_purgeable(Trail *trail, uint64_t sequence, uint64_t retain_ms)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&trail->lock);
    struct stat status;

    if (trail->segments->len < 2 || segment_at(trail, 1)->number > trail->end.segment ||
        !segment_can_start(segment_at(trail, 1), sequence)) {
        return NULL;
    }
    g_autofree char *path = segment_path(trail->directory, segment_at(trail, 0)->number);
    if (retain_ms > 0 && stat(path, &status) == 0 &&
        g_get_real_time() / 1000 - status.st_mtime * 1000 - 1000 < (int64_t)retain_ms) {
        return NULL;
    }
    g_array_remove_index(trail->segments, 0);
    return g_steal_pointer(&path);
}

bool trail_purge(Trail *trail, uint64_t sequence, uint64_t retain_ms, GError **error)
{
    for (;;) {
        g_autofree char *path = take_purgeable(trail, sequence, retain_ms);
        if (path == NULL) {
            return true;
        }
        if (unlink(path) != 0 && errno != ENOENT) {
            return error_from_errno(error, "cannot remove %s", path);
        }
    }
}
