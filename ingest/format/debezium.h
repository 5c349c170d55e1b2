/* The records of Debezium's Oracle connector, in JSON. */
#pragma once

#include "ingest/format/feed_format.h"

extern const FeedFormat DEBEZIUM_FORMAT;
