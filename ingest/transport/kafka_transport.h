/* The transport that reads Kafka topics. It reads every partition itself, from the offsets in its position. */
#pragma once

#include "base/findings.h"
#include "ingest/transport/transport.h"

Transport *kafka_transport_open(const TransportOptions *options, GError **error);
MUST_CHECK bool kafka_transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error);
