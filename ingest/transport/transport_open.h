/* Picks the transport that a feed's configuration names. */
#pragma once

#include "ingest/transport/transport.h"

Transport *transport_open(const TransportOptions *options, GError **error);
/* For `trailhub check`: fails if the feed cannot be reached. It does not disturb a running ingest. */
MUST_CHECK bool transport_check(const ConfigFeed *feed, Latch *latch, GError **error);
