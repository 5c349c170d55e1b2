/* Appends blocks to a trail. One writer a trail; not thread-safe; all calls block. After a failure only
 * trail_writer_revert() works, because a failed sync may have lost data. */
#pragma once

#include "base/latch.h"
#include "config/config.h"
#include "trail/trail.h"

typedef struct TrailWriter TrailWriter;

/* Opens or creates the trail in `directory`, removes what a crash left unfinished, and syncs the rest. Fails with
 * ERROR_CORRUPT, and changes nothing, if something that was synced is missing. */
TrailWriter *trail_writer_open(const char *directory, const ConfigTrail *config, GError **error);
/* The same, for a caller that knows it was synced at `sequence`. All that comes later is removed. */
TrailWriter *trail_writer_open_at(const char *directory, const ConfigTrail *config, uint64_t sequence, GError **error);
/* A trail in a new directory that need not survive the process: it is never synced, and each segment is removed once it
 * has been acknowledged. */
TrailWriter *trail_writer_open_temporary(const char *directory, const ConfigTrail *config, GError **error);
/* Does not sync. Ends the trail for its readers, unless it is temporary. */
void trail_writer_close(TrailWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailWriter, trail_writer_close)

/* Borrowed. */
Trail *trail_writer_trail(const TrailWriter *writer);
/* The last whole transaction that was appended. */
Position trail_writer_position(const TrailWriter *writer);
bool trail_writer_is_mid_transaction(const TrailWriter *writer);
/* Sets `*cut` to the last cut that was appended, or to NULL if there is none. */
MUST_CHECK bool trail_writer_last_cut(const TrailWriter *writer, Pb__Cut **cut, GError **error);

MUST_CHECK bool trail_writer_append(TrailWriter *writer, const Block *block, GError **error);
/* Removes all that was appended since the last sync. None of it may have been published. */
MUST_CHECK bool trail_writer_revert(TrailWriter *writer, GError **error);
/* Returns once every whole transaction is on disk. */
MUST_CHECK bool trail_writer_sync(TrailWriter *writer, GError **error);
/* Lets readers see every whole transaction, synced or not. */
void trail_writer_publish(TrailWriter *writer);
/* Removes the segments that are synced and acknowledged, once they are old enough or space is short. If it is called
 * right after a sync, it also drops what a reader has found damaged. */
MUST_CHECK bool trail_writer_purge(TrailWriter *writer, GError **error);
/* Purges even what the consumer needs, until that acknowledges something again. It will see a gap. */
MUST_CHECK bool trail_writer_drop_consumer(TrailWriter *writer, GError **error);
/* For a temporary trail, between transactions: waits for the reader while the disk is nearly full. */
MUST_CHECK bool trail_writer_await_room(TrailWriter *writer, Latch *latch, GError **error);
/* Whether that would wait. */
bool trail_writer_lacks_room(const TrailWriter *writer);

/* A BlockSink that appends and publishes. */
bool trail_writer_sink(void *writer, const Block *block, GError **error);
