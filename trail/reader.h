/* Reads a trail's blocks as bytes, from a position on, as far as its readable end. One thread. */
#pragma once

#include "trail/trail.h"

typedef struct TrailReader TrailReader;

/* The first block is the whole cut that applies at `after`, which may be much older. Then come the blocks that hold a
 * later transaction. The first of those may hold earlier ones too. If `after` is of another epoch or was purged, it
 * reads from the trail's start. If the trail has not reached `after`, it reads nothing until it has. */
TrailReader *trail_reader_new(Trail *trail, const Position *after);
/* For a temporary trail: begins after so many bytes of its blocks, even within one. */
TrailReader *trail_reader_new_at(Trail *trail, uint64_t offset);
void trail_reader_free(TrailReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailReader, trail_reader_free)

/* Appends at most `length` bytes to `out`, and none only at the readable end. Does not verify checksums. Fails with
 * ERROR_RETRY once the trail is discarded, closed by its writer, purged past the reader or found damaged. After a
 * failure, free the reader. */
MUST_CHECK bool trail_reader_read(TrailReader *reader, size_t length, GString *out, GError **error);
/* The same, but never waits for the disk. If it would have to, or would fail, it does nothing and returns false. */
MUST_CHECK bool trail_reader_read_cached(TrailReader *reader, size_t length, GString *out);
/* Reports that something it has read is damaged. The trail drops all of that, and a new reader sees a gap there. */
void trail_reader_report_damage(TrailReader *reader, const char *cause);
