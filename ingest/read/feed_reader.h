/* Gives a feed's transactions whole, once each, and in order. It has the transport and the parser. For one thread. */
#pragma once

#include "ingest/format/feed_event.h"
#include "ingest/read/feed_transaction.h"
#include "ingest/transport/transport.h"

/* How many of the last transactions are remembered, to drop them if they are delivered again. */
enum {
    FEED_HISTORY_LENGTH = 1000000
};

typedef struct FeedReader FeedReader;

/* What commits with the rows. The caller unrefs both. */
typedef struct {
    GBytes *position;
    GBytes *history; /* an entry for each transaction that has been given or dropped since the last checkpoint */
    size_t history_count;
} FeedCheckpoint;

/* All borrowed until the reader is closed. */
typedef struct {
    const ConfigFeed *feed;
    const char *who;
    const char *directory; /* as in TransportOptions */
    Latch *latch;
    GBytes *position;   /* of the last checkpoint that was committed, or NULL */
    FeedGap *gap;       /* as in TransportOptions */
    uint64_t skip_hash; /* a feed_reader_failed_hash() that the operator has skipped, or 0 */
} FeedReaderOptions;

/* What tests change. */
typedef struct {
    size_t history_length;
    size_t memory_bytes; /* for what is pending; the rest goes to disk */
    int64_t patience_ms; /* how long one partition may lag behind another before a record counts as missing */
    Transport *(*open_transport)(const TransportOptions *options, GError **error);
} FeedReaderLimits;

FeedReader *feed_reader_open(const FeedReaderOptions *options, GError **error);
FeedReader *feed_reader_open_with(const FeedReaderOptions *options, const FeedReaderLimits *limits, GError **error);
void feed_reader_close(FeedReader *reader);
/* Before the first transaction, pass the history of each committed checkpoint, the oldest first. Those before the last
 * FEED_HISTORY_LENGTH entries may be left out. */
MUST_CHECK bool feed_reader_add_history(FeedReader *reader, Cursor history, GError **error);

/* Sets `*transaction` to NULL if none is complete within about `timeout_ms`, or when the latch is woken. With a timeout
 * of 0 it still reads the records that are at hand, but not for more than about 100 ms. It gives no transaction that is
 * empty. It drops what is left of the last one's changes. After a failure, only feed_reader_checkpoint(),
 * feed_reader_release() and feed_reader_failed_hash() may be called. */
MUST_CHECK bool feed_reader_next(FeedReader *reader, int64_t timeout_ms, const FeedTransaction **transaction,
                                 GError **error);
/* Sets `*event` to that transaction's next change, or to NULL after the last. It never gives FEED_BEGIN or FEED_END,
 * and sets only `kind`, `table`, the images, `row_id` and `statement`. Both results last until the next call of the
 * reader. After a failure, take no checkpoint. */
MUST_CHECK bool feed_reader_next_change(FeedReader *reader, const FeedEvent **event, FeedPlace *place, GError **error);
/* After a failure: the transaction that is not whole, or the malformed record, which the operator may skip. Otherwise
 * 0. */
uint64_t feed_reader_failed_hash(const FeedReader *reader);

/* Covers every transaction that has been given. Call it only between transactions. */
FeedCheckpoint feed_reader_checkpoint(FeedReader *reader);
/* Call once the copy has committed the checkpoint with this position. */
MUST_CHECK bool feed_reader_release(FeedReader *reader, GBytes *position, GError **error);

/* For `wait`: notes how far the feed reaches now. */
MUST_CHECK bool feed_reader_find_end(FeedReader *reader, GError **error);
/* Whether every transaction that ends before that point has been given. */
bool feed_reader_has_reached_end(FeedReader *reader);
