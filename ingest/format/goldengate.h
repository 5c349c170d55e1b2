/* The records of GoldenGate's JSON formatter, and of its Kafka Connect handler. */
#pragma once

#include "ingest/format/feed_format.h"

extern const FeedFormat GOLDENGATE_FORMAT;
