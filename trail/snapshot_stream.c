#include "trail/snapshot_stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "trail/snapshot_copy.h"

struct SnapshotStream {
    SnapshotStreamOptions options;
    SnapshotCopy *copy;      /* NULL if there is none, or no longer */
    SnapshotPlace copied;    /* after the last block that was read from the copy */
    TrailReceiver *receiver; /* NULL until the copy is read to its end */
    bool is_cut_off;
};

Connection *sender_link_await(const SenderLink *link, GError **error)
{
    const int64_t deadline_ms = clock_ms() + link->patience_ms;

    do {
        g_autoptr(Connection) conn = link->find(link->context);
        if (conn != NULL && !channels_have_ended(connection_channels(conn))) {
            return g_steal_pointer(&conn);
        }
        if (clock_ms() >= deadline_ms) {
            error_set(error, ERROR_RETRY, "the connection has closed");
            return NULL;
        }
    } while (latch_wait(link->latch, clock_until(deadline_ms), error));
    return NULL;
}

SnapshotStream *snapshot_stream_open(const SnapshotStreamOptions *options)
{
    SnapshotStream *stream = g_new0(SnapshotStream, 1);

    stream->options = *options;
    if (options->copy_use != COPY_NONE) {
        stream->copy = snapshot_copy_open(options->directory, options->name, options->config);
    }
    return stream;
}

void snapshot_stream_close(SnapshotStream *stream)
{
    g_clear_pointer(&stream->receiver, trail_receiver_close);
    g_clear_pointer(&stream->copy, snapshot_copy_close);
    g_free(stream);
}

static bool subscribe(SnapshotStream *stream, GError **error)
{
    const SnapshotStreamOptions *options = &stream->options;
    g_autoptr(Connection) conn = sender_link_await(&options->link, error);

    stream->is_cut_off = conn == NULL;
    if (conn == NULL) {
        return false;
    }
    if (options->on_connection != NULL) {
        options->on_connection(options->context, conn);
    }
    if (stream->receiver == NULL) {
        stream->receiver =
            trail_receiver_open_snapshot(conn, options->link.latch, options->source, options->name, &stream->copied);
    } else {
        trail_receiver_move(stream->receiver, conn);
    }
    return true;
}

static bool receive(SnapshotStream *stream, const Block **block, GError **error)
{
    for (bool ok = stream->receiver != NULL || subscribe(stream, error); ok; ok = subscribe(stream, error)) {
        g_autoptr(GError) failure = NULL;
        if (trail_receiver_next(stream->receiver, WAIT_FOREVER, block, &failure)) {
            return true;
        }
        if (!trail_receiver_has_lost_connection(stream->receiver)) {
            return error_pass(error, &failure);
        }
    }
    return false;
}

static bool add_to_copy(SnapshotStream *stream, const Block *block, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (stream->copy == NULL || snapshot_copy_append(stream->copy, block, &failure)) {
        return true;
    }
    if (stream->options.copy_use == COPY_REQUIRED) {
        return error_pass(error, &failure);
    }
    if (!*stream->options.has_logged) {
        log_info(stream->options.who, "keeps no copy of a snapshot, and so cannot resume it after a restart: %s",
                 failure->message);
    }
    *stream->options.has_logged = true;
    snapshot_copy_remove(stream->copy);
    g_clear_pointer(&stream->copy, snapshot_copy_close);
    return true;
}

bool snapshot_stream_next(SnapshotStream *stream, const Block **block, GError **error)
{
    if (!latch_check(stream->options.link.latch, error)) {
        return false;
    }
    *block = stream->copy != NULL ? snapshot_copy_next(stream->copy) : NULL;
    if (*block != NULL) {
        stream->copied = (SnapshotPlace){stream->copied.offset + cursor_left(&(*block)->whole), (*block)->head};
        return true;
    }
    if (stream->options.copy_use == COPY_ONLY) {
        return error_set(error, ERROR_RETRY, "its file in %s is damaged", stream->options.directory);
    }
    return receive(stream, block, error) && add_to_copy(stream, *block, error);
}

bool snapshot_stream_is_cut_off(const SnapshotStream *stream)
{
    return stream->is_cut_off;
}

void snapshot_stream_keep(SnapshotStream *stream)
{
    if (stream->receiver != NULL) {
        trail_receiver_keep(stream->receiver);
    }
}
