/* Gives a feed's transactions whole, once each, and in order. It has the transport and the parser. For one thread. */
#pragma once

#include "ingest/format/feed_event.h"
#include "ingest/transport/transport.h"

/* How many of the last transactions are remembered, to drop them if they are delivered again. */
enum {
    FEED_HISTORY_LENGTH = 1000000
};

typedef struct FeedReader FeedReader;

/* A transaction that has ended. A snapshot row, or DDL outside a transaction, counts as one of its own. */
typedef struct {
    uint64_t hash;   /* identifies it, also when the feed is read again; never 0 */
    uint64_t scn;    /* of its commit, as nearly as the feed says; 0 if unknown */
    int64_t time_us; /* of its commit; 0 if unknown */
    /* It may have been applied before, and the reader cannot tell. A snapshot row: an equal row has been given before.
     * Any other transaction: it is older than the history, in a feed whose SCNs may fall. */
    bool may_be_repeat;
} FeedTransaction;

/* What commits with the rows. The caller unrefs both. */
typedef struct {
    GBytes *position;
    GBytes *history; /* an entry for each transaction that has been given since the last checkpoint */
} FeedCheckpoint;

/* All borrowed until the reader is closed. */
typedef struct {
    const ConfigFeed *feed;
    const char *who;
    const char *directory; /* as in TransportOptions */
    Latch *latch;
    GBytes *position; /* of the last checkpoint that was committed, or NULL */
} FeedReaderOptions;

FeedReader *feed_reader_open(const FeedReaderOptions *options, GError **error);
void feed_reader_close(FeedReader *reader);
/* Before the first transaction, pass the history of each committed checkpoint, the oldest first. Those before the last
 * FEED_HISTORY_LENGTH transactions may be left out. */
MUST_CHECK bool feed_reader_add_history(FeedReader *reader, Cursor history, GError **error);

/* Sets `*transaction` to NULL if none is complete within about `timeout_ms`, or when the latch is woken. With a timeout
 * of 0 it still reads the records that are at hand, but not for more than about 100 ms. It gives no transaction that is
 * empty. After a failure, only feed_reader_checkpoint() and feed_reader_release() may be called. */
MUST_CHECK bool feed_reader_next(FeedReader *reader, int64_t timeout_ms, const FeedTransaction **transaction,
                                 GError **error);
/* Sets `*event` to that transaction's next change, or to NULL after the last. It never gives FEED_BEGIN or FEED_END,
 * and sets only `kind`, `table`, the images, `row_id` and `statement`. Both results last until the next call. */
MUST_CHECK bool feed_reader_next_change(FeedReader *reader, const FeedEvent **event, FeedPlace *place, GError **error);

/* Covers every transaction that has been given. Call it only between transactions. */
FeedCheckpoint feed_reader_checkpoint(FeedReader *reader);
/* Call once the copy has committed the checkpoint with this position. */
MUST_CHECK bool feed_reader_release(FeedReader *reader, GBytes *position, GError **error);

/* For `wait`: notes how far the feed reaches now. */
MUST_CHECK bool feed_reader_find_end(FeedReader *reader, GError **error);
/* Whether every transaction that ends before that point has been given. */
bool feed_reader_has_reached_end(FeedReader *reader);
