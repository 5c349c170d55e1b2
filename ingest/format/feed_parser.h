/* Reads the records of one feed into events. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ingest/format/feed_event.h"
#include "ingest/format/feed_limits.h"
#include "proto/feed.pb-c.h"

typedef struct FeedParser FeedParser;

FeedParser *feed_parser_new(Pb__FeedFormat format);
void feed_parser_free(FeedParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FeedParser, feed_parser_free)

/* `value` is a run of JSON values, and `key` is the Kafka key, or empty. A record without changes gives no event: a
 * tombstone, a heartbeat, a checkpoint or white space. Fails with ERROR_PROBLEM; the caller adds the record's place. */
MUST_CHECK bool feed_parser_read(FeedParser *parser, Cursor value, Cursor key, FeedEventVisitor visit, void *context,
                                 GError **error);
/* Whether Debezium, without a schema, has written a number as a string that cannot be base64. Tell the next parser of
 * the same feed, or it may not know how to read "1234". */
bool feed_parser_has_number_strings(const FeedParser *parser);
void feed_parser_expect_number_strings(FeedParser *parser);
/* The version with that FeedTable.id. */
const FeedTable *feed_parser_table(const FeedParser *parser, uint32_t id);
