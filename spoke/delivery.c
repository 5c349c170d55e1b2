#include "spoke/delivery.h"

#include "base/clock.h"
#include "base/log.h"
#include "proto/record.h"
#include "trail/receiver.h"

enum {
    REPORT_MS = 200
};

void delivery_clear(Delivery *delivery)
{
    message_free(delivery->end);
}

Pb__SnapshotEnd__Outcome delivery_outcome(const Delivery *delivery)
{
    if (delivery->has_enough) {
        return PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    }
    return delivery->end != NULL ? delivery->end->outcome : PB__SNAPSHOT_END__OUTCOME__ABORTED;
}

bool delivery_unexpected(const Record *record, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
}

static bool is_over(const Delivery *delivery)
{
    return delivery->end != NULL || delivery->has_enough;
}

static bool take_record(void *context, const Record *record, GBytes *bytes, GError **error)
{
    Delivery *delivery = context;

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

static void report_rows(const Delivery *delivery, const Halt *halt)
{
    Pb__Report *report = runner_edit(halt->runner);

    report->snapshot = halt->roster->cut->snapshot;
    report->loaded_rows = delivery->rows;
    runner_publish(halt->runner);
}

/* `failure` is the receiver's, if the trail had no end. */
static void report_interruption(const Delivery *delivery, const Halt *halt, const GError *failure)
{
    g_autoptr(GError) cause = NULL;

    if (delivery_outcome(delivery) == PB__SNAPSHOT_END__OUTCOME__ABORTED) {
        error_from_peer(&cause, ERROR_RETRY, delivery->end != NULL ? delivery->end->cause : failure->message);
        log_error(halt->roster->ledger->who, "got only a part of a snapshot", cause);
    }
    message_take_text(&runner_edit(halt->runner)->interruption, g_strdup(cause != NULL ? cause->message : NULL));
    runner_publish(halt->runner);
}

bool delivery_take(Delivery *delivery, const Halt *halt, uint64_t name, GError **error)
{
    Latch *latch = runner_latch(halt->runner);
    g_autoptr(TrailReceiver) receiver =
        trail_receiver_open_snapshot(halt->link, latch, halt->roster->ledger->source, name);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    const Block *block = NULL;
    g_autoptr(GError) failure = NULL;
    int64_t reported_ms = 0;
    bool sound = true;

    while (sound && !is_over(delivery) && trail_receiver_next(receiver, WAIT_FOREVER, &block, &failure)) {
        *halt->had_huge_row |= block_has_huge_row(block);
        sound = block_visit(block, decompressor, take_record, delivery, error);
        if (is_over(delivery) || clock_ms() - reported_ms >= REPORT_MS) {
            report_rows(delivery, halt);
            reported_ms = clock_ms();
        }
    }
    ZSTD_freeDCtx(decompressor);
    if (!sound || !latch_check(latch, error)) {
        return false;
    }
    report_interruption(delivery, halt, failure);
    return true;
}
