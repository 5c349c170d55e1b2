/* Finds where a trail's files end after a crash. Private to trail/. */
#pragma once

#include "trail/trail.h"

typedef struct {
    GArray *segments; /* of Segment, up to the one that holds `end` */
    TrailEnd end;
    uint64_t proven_bytes; /* how much of the last segment is known to be synced */
    GBytes *last_cut;
    uint64_t first_file; /* the lowest segment number on disk */
    uint64_t last_file;
} Recovery;

/* Changes nothing. The end is that of the last whole, undamaged transaction whose sequence is at most `limit`. Fails
 * with ERROR_CORRUPT if that falls short of `floor`, the sequence up to which the trail is known to have been synced.
 */
MUST_CHECK bool trail_recover(const char *directory, uint64_t floor, uint64_t limit, Recovery *recovery,
                              GError **error);
void recovery_clear(Recovery *recovery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recovery, recovery_clear)

/* The sync marker is a small file that says how far the segments were synced, so that recovery can tell damage from an
 * unfinished tail. It is not synced itself, so it may say too little, but never too much.
 *
 * Opens or creates it, and returns its descriptor, or -1. `*sequence` is 0 if it holds nothing valid. */
int sync_marker_open(const char *directory, uint64_t *sequence, GError **error);
MUST_CHECK bool sync_marker_write(int fd, uint64_t sequence, const char *directory, GError **error);
