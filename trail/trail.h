/* A trail: one epoch's blocks, in numbered segment files in a directory of its own.
 *
 * This is the part that the writer and the readers share, and it is thread-safe. Readers see nothing past the
 * readable end, which is always the end of a transaction. */
#pragma once

#include "trail/segment.h"

typedef struct Trail Trail;

Trail *trail_ref(Trail *trail);
void trail_unref(Trail *trail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trail, trail_unref)

/* The last transaction that readers can see; all zero while there is none. */
Position trail_readable(Trail *trail);

/* How far a trail's one consumer has come. */
typedef struct {
    Position acknowledged;
    int64_t pending_us; /* about when the oldest transaction that it lacks was committed; 0 if it lacks none */
} TrailProgress;

/* The consumer needs nothing up to `position` any more. A rewound one may take that back. */
void trail_acknowledge(Trail *trail, const Position *position);
TrailProgress trail_progress(Trail *trail);
void trail_restore_progress(Trail *trail, const TrailProgress *progress);

/* Ends the trail for its readers, and has its writer drop whatever more it is given. The files are removed with the
 * last reference. */
void trail_discard(Trail *trail);
bool trail_is_discarded(Trail *trail);

/* Calls `notify` when the readable end moves or the trail ends, from the thread that does it, until
 * trail_unwatch(). It must not call back into the trail. */
void trail_watch(Trail *trail, void (*notify)(void *context), void *context);
void trail_unwatch(Trail *trail, void *context);

/* --- Private to trail/ */

typedef struct {
    uint64_t segment; /* 0 for a trail that has none */
    uint64_t offset;
    Position position;
} TrailEnd;

/* Takes over `segments`, an array of Segment. */
Trail *trail_new(const char *directory, GArray *segments, const TrailEnd *end);
/* Ends the trail for its readers. */
void trail_finish(Trail *trail);
bool trail_is_finished(Trail *trail);
const char *trail_directory(const Trail *trail);
TrailEnd trail_end(Trail *trail);
void trail_set_end(Trail *trail, const TrailEnd *end);
void trail_add_segment(Trail *trail, const Segment *segment);
void trail_forget_segments_after(Trail *trail, uint64_t number);
/* The segment to read from for all that follows `sequence`, or the first if some of that was purged. */
uint64_t trail_find_segment(Trail *trail, uint64_t sequence);
/* Removes the oldest segments, while nothing in them follows `sequence` and they were last written `retain_ms` ago. */
MUST_CHECK bool trail_purge(Trail *trail, uint64_t sequence, uint64_t retain_ms, GError **error);
