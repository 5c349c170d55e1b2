/* Finds where a trail's files end after a crash. Private to trail/; changes nothing. */
#pragma once

#include "trail/trail.h"

typedef struct {
    GArray *segments; /* of Segment, up to the one that holds `end` */
    TrailEnd end;
    uint64_t proven_bytes; /* of the segment that holds `end`: as many as `floor` shows to be on disk */
    GBytes *last_cut;
    uint64_t first_file; /* the lowest segment number on disk */
    uint64_t last_file;
} Recovery;

/* The end is that of the last whole, undamaged transaction whose sequence is at most `limit`. Fails with ERROR_CORRUPT
 * if that falls short of `floor`, the sequence up to which the trail is known to have been synced. */
MUST_CHECK bool trail_recover(const char *directory, uint64_t floor, uint64_t limit, Recovery *recovery,
                              GError **error);
void recovery_clear(Recovery *recovery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recovery, recovery_clear)
