#include "trail/snapshot_receiver.h"

#include "proto/message.h"

void snapshot_receiver_clear(SnapshotReceiver *snapshot)
{
    message_free(snapshot->end);
    g_clear_error(&snapshot->coming_break);
    g_clear_error(&snapshot->cause);
}

bool snapshot_receiver_is_done(const SnapshotReceiver *snapshot)
{
    return snapshot->end != NULL || snapshot->has_enough;
}

Pb__SnapshotEnd__Outcome snapshot_receiver_outcome(const SnapshotReceiver *snapshot)
{
    if (snapshot->has_enough) {
        return PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    }
    return snapshot->end != NULL ? snapshot->end->outcome : PB__SNAPSHOT_END__OUTCOME__ABORTED;
}

void snapshot_receiver_abort(SnapshotReceiver *snapshot, const GError *cause)
{
    snapshot->end = MESSAGE_NEW(snapshot_end);
    snapshot->end->cause = g_strdup(cause->message);
}

static bool take_records(SnapshotReceiver *snapshot, GBytes *bytes, GError **error)
{
    Cursor records = cursor_over_bytes(bytes);
    g_autoptr(GError) failure = NULL;
    Record record;

    while (cursor_left(&records) > 0 && !snapshot->has_enough) {
        if (!record_read(&records, &record, error)) {
            return false;
        }
        if (record.kind == RECORD_SNAPSHOT_END) {
            snapshot->end = record_read_message(&record, &pb__snapshot_end__descriptor, error);
            return snapshot->end != NULL;
        }
        snapshot->rows += record.kind == RECORD_INSERT || record.kind == RECORD_DELETE;
        if (record.kind != RECORD_BEGIN && snapshot->visit != NULL &&
            !snapshot->visit(snapshot->context, &record, bytes, &failure)) {
            return snapshot->end != NULL || error_pass(error, &failure);
        }
    }
    return true;
}

bool snapshot_receiver_run(SnapshotReceiver *snapshot, SnapshotStream *stream, SnapshotBlockHandler on_block,
                           void *context, GError **error)
{
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    const Block *block = NULL;
    bool ok = true;

    while (ok && !snapshot_receiver_is_done(snapshot) && snapshot_stream_next(stream, &block, &snapshot->cause)) {
        g_autoptr(GBytes) records = block_records(block, decompressor, error);
        ok = records != NULL && take_records(snapshot, records, error) &&
             on_block(context, block, cursor_over_bytes(records), error);
    }
    ZSTD_freeDCtx(decompressor);
    if (snapshot->end != NULL && snapshot->end->outcome != PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        error_from_peer(&snapshot->cause, ERROR_RETRY, snapshot->end->cause);
    }
    return ok;
}
