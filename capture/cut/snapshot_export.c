#include "capture/cut/snapshot_export.h"

#include "base/clock.h"
#include "base/log.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <inttypes.h>

enum {
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 600000,
    NAME_WRITERS_AFTER_MS = 1000
};

static void report_waiting(const CutterContext *context, const char *writer)
{
    Pb__Report *report = runner_edit(context->runner);

    if (writer != NULL && strcmp(report->waiting_for, writer) != 0) {
        log_info(context->capture->who, "cannot begin a load before the end of %s", writer);
    }
    message_take_text(&report->waiting_for, g_strdup(writer));
    runner_publish(context->runner);
}

void snapshot_export_reset(SnapshotExport *export, const CutterContext *context)
{
    g_free(export->writers);
    *export = (SnapshotExport){.began_ms = clock_ms()};
    report_waiting(context, NULL);
}

bool snapshot_export_check_writers(SnapshotExport *export, const CutterContext *context, bool *have_ended,
                                   GError **error)
{
    g_autofree char *oldest = NULL;

    if (!slot_find_writers(context->database, &export->writers, &oldest, error)) {
        return false;
    }
    report_waiting(context, clock_ms() - export->began_ms >= NAME_WRITERS_AFTER_MS ? oldest : NULL);
    *have_ended = oldest == NULL;
    return true;
}

bool snapshot_export_enter(SnapshotExport *export, const CutterContext *context, Database *reader, uint64_t *lsn,
                           GError **error)
{
    const CaptureContext *capture = context->capture;
    g_autoptr(Database) exporter =
        database_connect(capture->dsn, CONNECT_REPLICATION, capture->who, reader->latch, error);
    g_autofree char *command = g_strdup_printf(
        "CREATE_REPLICATION_SLOT trailhub_cut_%016" PRIx64 " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", token_new());
    g_autoptr(GString) sql = g_string_new("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ");

    if (exporter == NULL) {
        return false;
    }
    cut_queue_close(context->cut_queue);
    exporter->deadline_ms = clock_ms() + clock_backoff(export->tries++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    g_autoptr(PGresult) slot = database_query(exporter, command, NULL, error);
    if (slot == NULL) {
        return error_prefix(error, "cannot take a snapshot of the source: ");
    }
    *lsn = result_lsn(slot, 0, 1);
    quote_literal(sql, PQgetvalue(slot, 0, 2));
    return database_execute(reader, sql->str, NULL, error);
}
