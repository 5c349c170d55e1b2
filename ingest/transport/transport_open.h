/* Picks the transport that a feed's configuration names. */
#pragma once

#include "ingest/transport/transport.h"

Transport *transport_open(const TransportOptions *options, GError **error);
/* For `trailhub check`: fails if the feed cannot be reached, and adds a Finding to `warnings` for topics that do not
 * exist yet. It does not disturb a running ingest. */
MUST_CHECK bool transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error);
