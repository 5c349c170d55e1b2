#include "spoke/snapshot_receiver.h"

#include "base/clock.h"
#include "base/log.h"
#include "proto/record.h"
#include "trail/receiver.h"

enum {
    REPORT_MS = 200
};

void snapshot_receiver_clear(SnapshotReceiver *delivery)
{
    message_free(delivery->end);
}

Pb__SnapshotEnd__Outcome snapshot_receiver_outcome(const SnapshotReceiver *delivery)
{
    if (delivery->has_enough) {
        return PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    }
    return delivery->end != NULL ? delivery->end->outcome : PB__SNAPSHOT_END__OUTCOME__ABORTED;
}

bool snapshot_receiver_unexpected(const Record *record, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
}

static bool is_over(const SnapshotReceiver *delivery)
{
    return delivery->end != NULL || delivery->has_enough;
}

static bool take_record(void *context, const Record *record, GBytes *bytes, GError **error)
{
    SnapshotReceiver *delivery = context;

    if (is_over(delivery) || record->kind == RECORD_BEGIN) {
        return true;
    }
    if (record->kind == RECORD_SNAPSHOT_END) {
        delivery->end = record_read_message(record, &pb__snapshot_end__descriptor, error);
        return delivery->end != NULL;
    }
    delivery->rows += record->kind == RECORD_INSERT || record->kind == RECORD_DELETE;
    return delivery->visit(delivery->context, record, bytes, error);
}

static void report_rows(const SnapshotReceiver *delivery, const SnapshotStop *stop)
{
    Pb__Report *report = runner_edit(stop->runner);

    report->snapshot = stop->states->cut->snapshot;
    report->loaded_rows = delivery->rows;
    runner_publish(stop->runner);
}

/* `failure` is the receiver's, if the trail had no end. */
static void report_interruption(const SnapshotReceiver *delivery, const SnapshotStop *stop, const GError *failure)
{
    g_autoptr(GError) cause = NULL;

    if (snapshot_receiver_outcome(delivery) == PB__SNAPSHOT_END__OUTCOME__ABORTED) {
        error_from_peer(&cause, ERROR_RETRY, delivery->end != NULL ? delivery->end->cause : failure->message);
        log_error(stop->states->target->who, "got only a part of a snapshot", cause);
    }
    message_take_text(&runner_edit(stop->runner)->interruption, g_strdup(cause != NULL ? cause->message : NULL));
    runner_publish(stop->runner);
}

bool snapshot_receiver_take(SnapshotReceiver *delivery, const SnapshotStop *stop, uint64_t name, GError **error)
{
    Latch *latch = runner_latch(stop->runner);
    g_autoptr(TrailReceiver) receiver =
        trail_receiver_open_snapshot(stop->link, latch, stop->states->target->source, name);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    const Block *block = NULL;
    g_autoptr(GError) failure = NULL;
    int64_t reported_ms = 0;
    bool sound = true;

    while (sound && !is_over(delivery) && trail_receiver_next(receiver, WAIT_FOREVER, &block, &failure)) {
        *stop->had_huge_row |= block_has_huge_row(block);
        sound = block_visit(block, decompressor, take_record, delivery, error);
        if (is_over(delivery) || clock_ms() - reported_ms >= REPORT_MS) {
            report_rows(delivery, stop);
            reported_ms = clock_ms();
        }
    }
    ZSTD_freeDCtx(decompressor);
    if (!sound || !latch_check(latch, error)) {
        return false;
    }
    report_interruption(delivery, stop, failure);
    return true;
}
