#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A transaction that has ended. A snapshot row, or DDL outside a transaction, counts as one of its own. */
typedef struct {
    uint64_t hash;   /* identifies it, also when the feed is read again; never 0 */
    uint64_t scn;    /* of its commit, as nearly as the feed says; 0 if unknown */
    int64_t time_us; /* of its commit; 0 if unknown */
    /* It may have been applied before, and the reader cannot tell. A snapshot row: an equal row is in the history.
     * Any other transaction: it is older than the history, by an SCN that does not prove it. */
    bool may_be_repeat;
} FeedTransaction;
