/* The part of `trailhub check` for a source's feed. It writes nothing, and does not disturb a running ingest. */
#pragma once

#include "base/findings.h"
#include "config/config.h"
#include "postgres/client/dsn.h"

/* How a feed looks from this host. */
typedef struct {
    const ConfigFeed *feed;
    bool is_reachable;
    int64_t records; /* how many of the first were read; -1 unless it is a directory */
} FeedReport;

/* Tries the transport, and parses the first records of a directory. */
FeedReport feed_check_transport(const ConfigFeed *feed, GPtrArray *findings);
/* Checks that ingest may write to the copy. */
void feed_check_copy(const Config *config, const ConfigSource *source, const Dsn *dsn, GPtrArray *findings);
