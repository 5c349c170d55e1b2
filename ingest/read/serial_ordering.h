/* The ordering for OpenLogReplicator and GoldenGate, whose transactions come one after the other. */
#pragma once

#include "ingest/read/ordering.h"

Ordering *serial_ordering_new(OrderingContext *context, const Pb__FeedPosition *position);
