/* OpenLogReplicator's JSON messages. */
#pragma once

#include "ingest/format/feed_format.h"

extern const FeedFormat OPENLOGREPLICATOR_FORMAT;
