/* How long commits should gather before they are shipped, by how fast they come. No I/O.
 *
 * Each shipment wakes the source's walsender and costs each spoke a commit. The time grows with the cube of the rate:
 * it is hardly there on a quiet source, and spares a busy one most. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    COMMIT_BATCHING_WINDOW_US = 100000,
    COMMIT_BATCHING_US_AT_THOUSAND = 100, /* commits a second */
    COMMIT_BATCHING_LONGEST_US = 50000,
};

/* Starts zeroed. */
typedef struct {
    int64_t commits; /* for its owner to count */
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
