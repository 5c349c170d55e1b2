/* Keeps OpenLogReplicator's messages until the copy has committed them, so that they can be confirmed before that.
 * Each entry names the one before it, so a lost or damaged entry only makes the spool end earlier. Whether that is a
 * gap is for the session to find. All calls block. */
#pragma once

#include "ingest/transport/olr_session.h"

typedef struct OlrSpool OlrSpool;

typedef struct {
    OlrPoint point;
    Cursor text;
} OlrSpoolEntry;

/* Finds the entries that follow `start` without a hole, and makes them durable. It removes the others, and those that
 * were written with another `seed`. */
OlrSpool *olr_spool_open(const char *directory, uint64_t seed, OlrPoint start, GError **error);
/* Entries that were not synced may be lost. */
void olr_spool_close(OlrSpool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OlrSpool, olr_spool_close)

/* Of the first entry that was found; zero if none was, or once they have been replayed. */
OlrMark olr_spool_first(const OlrSpool *spool);
/* Of the last entry, or else `start`. */
OlrPoint olr_spool_last(const OlrSpool *spool);
/* Gives the entries that were found, and then sets `*entry` to NULL. An entry lasts until the next call. */
MUST_CHECK bool olr_spool_replay(OlrSpool *spool, const OlrSpoolEntry **entry, GError **error);

/* After a failure of one of these two, both always fail. */
MUST_CHECK bool olr_spool_append(OlrSpool *spool, const OlrSpoolEntry *entry, GError **error);
MUST_CHECK bool olr_spool_sync(OlrSpool *spool, GError **error);

/* Frees the space of entries up to `mark`, a file at a time. */
MUST_CHECK bool olr_spool_release(OlrSpool *spool, OlrMark mark, GError **error);
/* Removes every entry. The next one follows `start`. */
MUST_CHECK bool olr_spool_clear(OlrSpool *spool, OlrPoint start, GError **error);
