/* A trail: one epoch's blocks, in numbered segment files in a directory of its own.
 *
 * This is the part that the writer and the readers share, and it is thread-safe. Readers see nothing past the
 * readable end, which is always the end of a transaction. */
#pragma once

#include "base/loop.h"
#include "trail/segment.h"

typedef struct Trail Trail;

Trail *trail_ref(Trail *trail);
void trail_unref(Trail *trail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trail, trail_unref)

const char *trail_directory(const Trail *trail);
/* The last transaction that readers can see; all zero while there is none. */
Position trail_readable(Trail *trail);

/* How far a trail and its one consumer have come. */
typedef struct {
    Position acknowledged;
    int64_t pending_us; /* about when the oldest transaction that it lacks was committed; 0 if it lacks none */
    bool is_dropped;    /* from trail_writer_drop_consumer() until the next acknowledgement */

    /* By clock_ms(). Each is 0 if that has not happened since the trail was opened. */
    int64_t written_ms; /* when the readable end last moved */
    int64_t heard_ms;   /* when the consumer last acknowledged anything, even within a large transaction */
    int64_t taken_ms;   /* when it last acknowledged more than before */
} TrailProgress;

/* The consumer no longer needs anything up to `position`. After a restore, it may acknowledge an earlier position. */
void trail_acknowledge(Trail *trail, const Position *position);
/* For a temporary trail: the consumer no longer needs so many bytes of its blocks. */
void trail_acknowledge_bytes(Trail *trail, uint64_t bytes);
TrailProgress trail_progress(Trail *trail);
void trail_restore_progress(Trail *trail, Position acknowledged, int64_t pending_us);

/* A second reader still needs what comes after `sequence`. That is kept like what is younger than trail.retain: until a
 * disk limit is near. */
void trail_keep_after(Trail *trail, uint64_t sequence);
/* Whether nothing after `sequence` has been purged. */
bool trail_holds_all_after(Trail *trail, uint64_t sequence);

typedef enum {
    CONSUMER_AWAY, /* offline or stopped */
    CONSUMER_PRESENT,
    CONSUMER_LOADING,
} Consumer;

/* The hub uses this to decide whose backlog to drop. It starts as CONSUMER_AWAY. */
void trail_set_consumer(Trail *trail, Consumer consumer);
Consumer trail_consumer(Trail *trail);

/* In whole segments. */
typedef struct {
    uint64_t bytes;
    uint64_t backlog_bytes;     /* that the consumer still needs */
    uint64_t transaction_bytes; /* the part of the backlog that its largest transaction fills */
    size_t segments;
} TrailUsage;

TrailUsage trail_usage(Trail *trail);

/* Ends the trail for its readers. Its writer drops all further blocks. The files are removed with the last
 * reference. */
void trail_discard(Trail *trail);
bool trail_is_discarded(Trail *trail);

/* Wakes `alarm` whenever the readable end moves or the trail ends. Each trail_watch() needs one trail_unwatch(). */
void trail_watch(Trail *trail, Alarm *alarm);
void trail_unwatch(Trail *trail, Alarm *alarm);

/* --- Private to trail/ */

typedef struct {
    uint64_t segment; /* 0 for a trail that has none */
    uint64_t offset;
    Position position;
} TrailEnd;

/* Takes over `segments`, an array of Segment. A temporary trail has one reader at a time. */
Trail *trail_new(const char *directory, GArray *segments, const TrailEnd *end, bool is_temporary);
bool trail_is_temporary(const Trail *trail);
/* Ends the trail for its readers. */
void trail_finish(Trail *trail);
bool trail_is_finished(Trail *trail);
TrailEnd trail_end(Trail *trail);
/* `oldest_us` is the time of the first transaction that becomes readable, or 0 if that is unknown. */
void trail_set_end(Trail *trail, const TrailEnd *end, int64_t oldest_us);
void trail_add_segment(Trail *trail, const Segment *segment);
void trail_resize_last_segment(Trail *trail, uint64_t bytes);
void trail_forget_segments_after(Trail *trail, uint64_t number);
/* The first segment that holds something after `sequence`, or the very first if that was purged. */
uint64_t trail_find_segment(Trail *trail, uint64_t sequence);

/* For a temporary trail: the readable segment with that byte of its blocks. False if it was purged. */
bool trail_find_offset(Trail *trail, uint64_t offset, Segment *found);
/* Removes the segments of a temporary trail that are acknowledged. */
MUST_CHECK bool trail_purge_acknowledged(Trail *trail, GError **error);

/* A segment is removed if it holds nothing after `sequence`, and either the trail has more than `kept_bytes`, or it is
 * older than `retain_ms` and no second reader needs it. */
typedef struct {
    uint64_t sequence;
    uint64_t retain_ms;
    uint64_t kept_bytes;
} Purge;

/* The first segment that is to stay, or 0 if all are. */
uint64_t trail_plan_purge(Trail *trail, const Purge *purge);
/* Removes the segments before this one, whatever they hold. */
MUST_CHECK bool trail_purge_before(Trail *trail, uint64_t number, GError **error);
bool trail_was_purged(Trail *trail, uint64_t number);

/* Until its next acknowledgement, the consumer is assumed to need nothing. */
void trail_drop_consumer(Trail *trail);

/* Logs that this segment, or one before it, is damaged. The writer drops those at its next purge. */
void trail_note_damage(Trail *trail, uint64_t number, const GError *cause);
/* The last segment to drop because of damage; 0 for none. */
uint64_t trail_damage(Trail *trail);
