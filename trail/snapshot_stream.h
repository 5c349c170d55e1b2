/* The blocks of one snapshot, in order, wherever they come from: first those in a local copy, and then the rest from
 * the sender. If the connection is lost, it goes on over the next one, from the same byte. Blocks the calling thread.
 */
#pragma once

#include "config/config.h"
#include "trail/receiver.h"

typedef struct SnapshotStream SnapshotStream;

/* How long capture and the hub wait for each other, before they give up a snapshot that is under way. */
enum {
    CAPTURE_PATIENCE_MS = 120000
};

/* Returns a new reference to the present connection, or NULL. Whoever replaces that wakes the waiting thread. */
typedef Connection *(*ConnectionFinder)(void *context);

/* How to get hold of a connection that may be replaced at any time. */
typedef struct {
    ConnectionFinder find;
    void *context;
    Latch *latch;        /* the calling thread's */
    int64_t patience_ms; /* how long to wait for the next connection */
} SenderLink;

/* A new reference to an open connection. Fails with ERROR_RETRY if none comes in time. */
Connection *sender_link_await(const SenderLink *link, GError **error);

typedef enum {
    COPY_NONE,
    COPY_IF_ROOM,  /* if the copy cannot take a block, it is removed, and the stream goes on */
    COPY_REQUIRED, /* if it cannot, the stream ends before that block */
    COPY_ONLY,     /* the sender is not asked */
} CopyUse;

/* All borrowed until the stream is closed. */
typedef struct {
    SenderLink link;
    const char *source;
    uint64_t name;
    void (*on_connection)(void *context, Connection *conn); /* before each subscription; may be NULL */
    void *context;

    CopyUse copy_use; /* the rest is only for a copy */
    const char *directory;
    const ConfigTrail *config;
    const char *who;  /* for the log */
    bool *has_logged; /* that a copy was given up, which is said only once */
} SnapshotStreamOptions;

SnapshotStream *snapshot_stream_open(const SnapshotStreamOptions *options);
/* The sender discards the snapshot, unless snapshot_stream_keep() was called. The copy stays. */
void snapshot_stream_close(SnapshotStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotStream, snapshot_stream_close)

/* Sets `*block` to the next one, which is valid until the next call. After a failure, close the stream. */
MUST_CHECK bool snapshot_stream_next(SnapshotStream *stream, const Block **block, GError **error);
/* After a failure: whether only a connection was missing, so that the sender may still have the snapshot. */
bool snapshot_stream_is_cut_off(const SnapshotStream *stream);
/* Asks the sender to keep the snapshot for another stream. */
void snapshot_stream_keep(SnapshotStream *stream);
