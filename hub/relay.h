/* The thread that takes a cut's snapshot from capture and deals it into temporary trails for the spokes that it
 * concerns. Nothing here survives a failure: the spokes pass the cut by, and ask for another. For the loop's thread. */
#pragma once

#include "base/task.h"
#include "config/config.h"
#include "proto/link.h"
#include "routing/tally.h"
#include "trail/trail.h"

typedef struct Relay Relay;

typedef struct {
    const char *source;
    const char *directory; /* for the trails */
    const ConfigTrail *trail;
    Link *link;
    Alarm *ended;
    Tally *tally;
} RelayOptions;

/* Copies the cut. The options' strings must outlive the relay. */
Relay *relay_start(const RelayOptions *options, const Pb__Cut *cut, GError **error);
/* Discards the trails, unless they are finished. */
void relay_free(Relay *relay);
/* The same, without waiting for its thread: `pool` does that. */
void relay_abandon(Relay *relay, TaskPool *pool);

typedef enum {
    RELAY_ROWS,
    RELAY_DIGESTS, /* for a comparison */
    RELAY_TRAILS,
} RelayTrail;

/* For the spoke of this index in the cut's plan. Borrowed; NULL if it has none. Near the disk's floor, the rows of a
 * spoke are discarded once their consumer is set to be away. */
Trail *relay_trail(const Relay *relay, size_t spoke, RelayTrail kind);
/* In rows of the source. */
Pb__LoadProgress relay_scan_progress(const Relay *relay);
bool relay_has_ended(const Relay *relay);
bool relay_is_complete(const Relay *relay);
/* How many rows all spokes together will get: an estimate until it has ended. */
uint64_t relay_expected_rows(const Relay *relay);
