/* Brings a feed's records, from a directory, from Kafka or from OpenLogReplicator. For one thread; its calls block.
 *
 * A *transport position* is opaque bytes that say where reading goes on. They are stored in the copy, so every later
 * release must read them. */
#pragma once

#include "base/bytes.h"
#include "base/latch.h"
#include "config/config.h"

#define FEED_UNIT_LINE "line"

/* Where a record is, for messages. */
typedef struct {
    const char *stream; /* a file's path, a topic and partition, or an address; lives as long as the transport */
    const char *unit;   /* static: FEED_UNIT_LINE, "offset" or "c_scn" */
    uint64_t number;
} FeedPlace;

/* Valid until the next call of the transport. */
typedef struct {
    Cursor value;
    Cursor key; /* empty except in Kafka */
    FeedPlace place;
    bool was_read; /* it lies before TransportOptions.read_to */
} FeedRecord;

/* The operator's way past records that are lost. It lasts from one try to the next. */
typedef enum {
    FEED_GAP_NONE,
    FEED_GAP_FOUND,   /* the transport could not be opened because of a gap */
    FEED_GAP_SKIPPED, /* `trailhub skip` sets this in place of FEED_GAP_FOUND; the next transport opens after the gap */
} FeedGap;

/* All borrowed until the transport is closed. */
typedef struct {
    const ConfigFeed *feed;
    const char *who;       /* for the log */
    const char *directory; /* exists, and is this feed's own under data_dir */
    GBytes *start;         /* a position; NULL if nothing was ever committed */
    GBytes *read_to;       /* a position that is not before `start`, or NULL if that is */
    Latch *latch;
    FeedGap *gap; /* may be NULL */
} TransportOptions;

typedef struct Transport Transport;

/* A source that cannot be reached fails with ERROR_RETRY, and a gap with ERROR_PROBLEM. */
struct Transport {
    /* Sets `*record` to NULL if there is none within `timeout_ms`, or when the latch is woken. It may also do so
     * earlier. */
    bool (*next)(Transport *transport, int64_t timeout_ms, const FeedRecord **record, GError **error);
    /* The position after the last record that next() has given. No I/O, and it still works after a failure. */
    GBytes *(*position)(Transport *transport);
    /* The TransportOptions.read_to for the next transport: the later of position() and this one's. Only transports that
     * can carry Debezium's format have it. */
    GBytes *(*read_to)(Transport *transport);
    /* Takes back the record that next() has just given, because it is malformed: position() is then before it, so the
     * operator can fix it. After that, next() may not be called. */
    void (*unread)(Transport *transport);
    /* The copy has committed that position, so the records before it are never needed again. */
    bool (*release)(Transport *transport, GBytes *position, GError **error);
    /* Notes how far the feed reaches now. This replaces the end that was noted before. */
    bool (*find_end)(Transport *transport, GError **error);
    /* Whether next() has given every record up to that end. No I/O. */
    bool (*has_reached_end)(Transport *transport);
    void (*close)(Transport *transport);
};
