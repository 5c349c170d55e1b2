/* Reads a trail's blocks as bytes, from a position on, as far as its readable end. One thread. */
#pragma once

#include "trail/trail.h"

typedef struct TrailReader TrailReader;

/* The bytes begin with a block with the whole cut that holds at that point, which may well lie before `after`. Then
 * come the blocks that hold a later transaction; the first may hold earlier ones too. A position of another epoch, or
 * one that was purged, reads from the trail's start. One that the trail has not reached reads nothing until it has. */
TrailReader *trail_reader_new(Trail *trail, const Position *after);
void trail_reader_free(TrailReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailReader, trail_reader_free)

/* Appends at most `length` bytes to `out`, and none only at the readable end. Checksums are for whoever parses them.
 * Fails with ERROR_RETRY once the trail is discarded, closed by its writer, purged past the reader or found damaged.
 * After a failure, free it. */
MUST_CHECK bool trail_reader_read(TrailReader *reader, size_t length, GString *out, GError **error);
/* The same, if it can be done without waiting for the disk; as it always can if there is nothing to read. Otherwise,
 * and in place of a failure, it does nothing and returns false. */
MUST_CHECK bool trail_reader_read_cached(TrailReader *reader, size_t length, GString *out);
/* Some of what it has read is damaged. The trail gives all that up, and a new reader sees a gap in its place. */
void trail_reader_report_damage(TrailReader *reader, const char *cause);
