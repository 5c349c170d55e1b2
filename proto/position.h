/* A place in one source's history. */
#pragma once

#include "proto/trail.pb-c.h"

#include <glib.h>
#include <unistd.h>

/* A commit on the source, replicated or not. It shows whether a restored server still has the history that was read. */
typedef struct {
    uint64_t lsn; /* where it ends */
    int64_t time_us;
} Landmark;

typedef struct {
    uint64_t epoch;    /* one unbroken reading of the source; random, and 0 for none */
    uint64_t sequence; /* numbers each commit, cut and mark of the epoch, from 1 */
    uint64_t lsn;
    int64_t time_us;   /* of the commit, by the source's clock, since 1970 */
    Landmark landmark; /* only in capture's trail: the last commit that the source sent, up to `lsn` */
} Position;

#define RESET_HINT "to start over, which copies every table again: trailhub prepare --reset %s"

/* An unpredictable name for an epoch, a snapshot or a request. It is odd, and so never 0. */
static inline uint64_t token_new(void)
{
    uint64_t token = 0;

    if (getentropy(&token, sizeof token) != 0) {
        g_error("the system gives no random numbers");
    }
    return token | 1;
}

static inline Position position_from_message(const Pb__Position *message)
{
    return message == NULL ? (Position){0}
                           : (Position){message->epoch, message->sequence, message->lsn, message->time_us, {0}};
}

static inline void position_to_message(const Position *position, Pb__Position *message)
{
    message->epoch = position->epoch;
    message->sequence = position->sequence;
    message->lsn = position->lsn;
    message->time_us = position->time_us;
}
