/* The thread that takes a cut's snapshot from capture and routes it into a temporary trail for each spoke that loads
 * from it. Nothing here survives a failure: the spokes pass the cut by, and ask for another. For the loop's thread. */
#pragma once

#include "config/config.h"
#include "proto/link.h"
#include "trail/trail.h"

typedef struct Relay Relay;

typedef struct {
    const char *source;
    const char *directory; /* for the trails */
    const ConfigTrail *trail;
    Link *link;
    Alarm *ended;
} RelayOptions;

/* Copies the cut. The options' strings must outlive the relay. */
Relay *relay_start(const RelayOptions *options, const Pb__Cut *cut, GError **error);
/* Discards the trails, unless they are finished. */
void relay_free(Relay *relay);

/* For the spoke of this index in the cut's plan. Borrowed; NULL if it loads nothing. */
Trail *relay_trail(const Relay *relay, size_t spoke);
bool relay_has_ended(const Relay *relay);
bool relay_is_complete(const Relay *relay);
/* How many rows all spokes together will get: an estimate until it has ended. */
uint64_t relay_expected_rows(const Relay *relay);
