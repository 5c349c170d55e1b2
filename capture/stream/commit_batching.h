/* How long to collect commits before they are shipped, depending on how fast they come. No I/O.
 *
 * Each shipment wakes the source's walsender, and costs each spoke a commit. The time grows with the cube of the commit
 * rate. So it is almost zero on a quiet source, and saves a busy one the most. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    COMMIT_BATCHING_WINDOW_US = 100000,
    COMMIT_BATCHING_US_AT_THOUSAND = 100, /* at 1,000 commits a second */
    COMMIT_BATCHING_LONGEST_US = 50000,
};

/* Starts zeroed. */
typedef struct {
    int64_t commits; /* the caller counts these */
    int64_t since_us;
    int64_t gather_us;
} CommitBatching;

static inline void commit_batching_update(CommitBatching *batching, int64_t now_us)
{
    const int64_t elapsed_us = now_us - batching->since_us;

    if (elapsed_us >= COMMIT_BATCHING_WINDOW_US) {
        const double thousands = (double)batching->commits * 1000 / (double)elapsed_us;

        *batching = (CommitBatching){0, now_us,
                                     (int64_t)MIN(thousands * thousands * thousands * COMMIT_BATCHING_US_AT_THOUSAND,
                                                  COMMIT_BATCHING_LONGEST_US)};
    }
}
