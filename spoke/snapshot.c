#include "spoke/snapshot.h"

#include "base/clock.h"
#include "base/log.h"
#include "plan/table.h"
#include "proto/record.h"

enum {
    REPORT_MS = 200,
    SMALL_REPORT_TABLES = 100
};

typedef struct {
    const SnapshotReceiver *snapshot;
    const SnapshotContext *context;
    int64_t reported_ms;
} RowReporter;

bool snapshot_unexpected(const Record *record, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
}

void snapshot_report_table(const SnapshotContext *context, const Pb__Table *table)
{
    Pb__Report *report = runner_edit(context->runner);

    message_take_text(&report->loading_table, g_strdup(table_source(table).label));
    /* A report lists the tables that need a load. With thousands, the next report of rows is soon enough. */
    (report->n_needs_load <= SMALL_REPORT_TABLES ? runner_publish : runner_end_edit)(context->runner);
}

static bool report_rows(void *data, const Block *block, Cursor records G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    RowReporter *reporter = data;
    const SnapshotContext *context = reporter->context;

    *context->had_huge_row |= block_has_huge_row(block);
    if (snapshot_receiver_is_done(reporter->snapshot) || clock_ms() - reporter->reported_ms >= REPORT_MS) {
        Pb__Report *report = runner_edit(context->runner);
        report->snapshot = context->states->cut->snapshot;
        report->loaded_rows = reporter->snapshot->rows;
        runner_publish(context->runner);
        reporter->reported_ms = clock_ms();
    }
    return true;
}

bool snapshot_read(SnapshotReceiver *snapshot, const SnapshotContext *context, uint64_t name, GError **error)
{
    Latch *latch = runner_latch(context->runner);
    g_autoptr(TrailReceiver) trail =
        trail_receiver_open_snapshot(context->conn, latch, context->states->target->source, name);

    if (!snapshot_receiver_run(snapshot, trail, report_rows, &(RowReporter){snapshot, context, 0}, error) ||
        !latch_check(latch, error)) {
        return false;
    }
    const GError *cause =
        snapshot_receiver_outcome(snapshot) == PB__SNAPSHOT_END__OUTCOME__ABORTED ? snapshot->cause : NULL;
    if (cause != NULL) {
        log_error(context->states->target->who, "got only a part of a snapshot", cause);
    }
    message_take_text(&runner_edit(context->runner)->interruption, g_strdup(cause != NULL ? cause->message : NULL));
    runner_publish(context->runner);
    return true;
}
