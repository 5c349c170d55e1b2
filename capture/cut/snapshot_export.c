#include "capture/cut/snapshot_export.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/cut/locking_writers.sql.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <inttypes.h>

#define BEGIN_SQL "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "

enum {
    NAME_WRITERS_AFTER_MS = 1000,
    LOCKING_WRITERS_MS = 1000, /* how long those are waited for */
    VISIBLE_MS = 300,          /* and the transactions that have passed the gate */
    VISIBLE_POLL_MS = 2,
    FIRST_LASTING_MS = 5000,
    LONGEST_LASTING_MS = 24 * 3600 * 1000,
    FIRST_SEARCH_MS = 1000,
    LONGEST_SEARCH_MS = 60000,
    SEARCHES_PER_CALL = 5,
    MISSES_BEFORE_SLOT = 50,
    FIRST_SLOT_MS = 500,
    LONGEST_SLOT_MS = 600000,
};

static StreamGate *gate_of(const CutterContext *context)
{
    return cut_queue_gate(context->cut_queue);
}

static void report_waiting(const CutterContext *context, const char *writer)
{
    Pb__Report *report = runner_edit(context->runner);

    if (writer != NULL && strcmp(report->waiting_for, writer) != 0) {
        log_info(context->capture->who, "cannot begin a load before the end of %s", writer);
    }
    message_take_text(&report->waiting_for, g_strdup(writer));
    runner_publish(context->runner);
}

static void forget_writers(SnapshotExport *export)
{
    g_clear_pointer(&export->writers, g_free);
    g_clear_pointer(&export->left_out, g_hash_table_unref);
    export->recording = 0;
}

void snapshot_export_reset(SnapshotExport *export, const CutterContext *context)
{
    stream_gate_stop_recording(gate_of(context), export->recording);
    forget_writers(export);
    *export = (SnapshotExport){.began_ms = clock_ms(), .lasting = export->lasting};
    report_waiting(context, NULL);
}

/* Sets `*oldest` to the oldest writer that must still be waited for, or to NULL. */
static bool skip_locking_writers(SnapshotExport *export, Database *database, uint32_t lasting_xid, char **oldest,
                                 GError **error)
{
    enum {
        XID,
        RELATION,
        DESCRIPTION
    };
    g_autoptr(PGresult) locks =
        database_query(database, LOCKING_WRITERS_SQL, PARAMETERS(export->writers, bigint(lasting_xid).text), error);
    g_autoptr(GHashTable) locking = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) xids = g_strsplit_set(export->writers, "{,}", -1);
    g_autoptr(GString) others = array_new();

    export->left_out = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int row = 0; row < PQntuples(locks); row++) {
        g_hash_table_add(locking, PQgetvalue(locks, row, XID));
        g_hash_table_insert(export->left_out, GUINT_TO_POINTER((uint32_t)result_integer(locks, row, RELATION)),
                            result_copy(locks, row, DESCRIPTION));
    }
    for (char **xid = xids; *xid != NULL; xid++) {
        if (**xid != '\0' && !g_hash_table_contains(locking, *xid)) {
            array_add(others, *xid);
        }
    }
    g_autofree char *awaited = g_strdup(others->str);
    g_clear_pointer(oldest, g_free);
    return locks != NULL && (array_is_empty(others) || slot_find_writers(database, &awaited, oldest, error));
}

static void note_lasting_writers(SnapshotExport *export)
{
    g_auto(GStrv) xids = g_strsplit_set(export->writers, "{,}", -1);
    uint32_t newest = 0;

    for (char **text = xids; *text != NULL; text++) {
        const uint32_t xid = (uint32_t)g_ascii_strtoull(*text, NULL, 10);

        newest = xid != 0 && (newest == 0 || (int32_t)(xid - newest) > 0) ? xid : newest;
    }
    export->lasting = (LastingWriters){newest, export->lasting.timeouts + 1};
    export->lasting_ms = INT64_MAX;
}

static bool check_writers(SnapshotExport *export, const CutterContext *context, bool is_rule_change, bool *have_ended,
                          GError **error)
{
    const int64_t waited_ms = clock_ms() - export->began_ms;
    const bool has_any = export->recording == 0 || export->writers != NULL;
    g_autofree char *oldest = NULL;

    if (export->recording == 0) {
        export->recording = stream_gate_start_recording(gate_of(context));
        export->lasting_ms = clock_ms() + clock_backoff(export->lasting.timeouts, FIRST_LASTING_MS, LONGEST_LASTING_MS);
    }
    g_clear_pointer(&export->left_out, g_hash_table_unref);
    if ((has_any && !slot_find_writers(context->database, &export->writers, &oldest, error)) ||
        (oldest != NULL && waited_ms >= LOCKING_WRITERS_MS &&
         !skip_locking_writers(export, context->database, is_rule_change ? 0 : export->lasting.newest_xid, &oldest,
                               error))) {
        return false;
    }
    if (export->writers == NULL) {
        export->lasting = (LastingWriters){0};
    } else if (oldest != NULL && !is_rule_change && clock_ms() >= export->lasting_ms) {
        note_lasting_writers(export);
    }
    report_waiting(context, waited_ms >= NAME_WRITERS_AFTER_MS ? oldest : NULL);
    *have_ended = oldest == NULL;
    return true;
}

static bool check_passed(const SnapshotExport *export, const CutterContext *context, PassedState *passed,
                         GError **error)
{
    g_autoptr(PGresult) now = database_query(context->database, "SELECT pg_current_snapshot()", NULL, error);

    if (now != NULL) {
        *passed = stream_gate_forget_visible(gate_of(context), export->recording, PQgetvalue(now, 0, 0));
    }
    return now != NULL;
}

bool snapshot_export_prepare(SnapshotExport *export, const CutterContext *context, bool is_rule_change, bool *is_ready,
                             GError **error)
{
    PassedState passed = PASSED_ALL_VISIBLE;

    if (export->recording != 0 && !check_passed(export, context, &passed, error)) {
        return false;
    }
    if (passed == PASSED_UNKNOWN) {
        forget_writers(export);
    }
    if (!check_writers(export, context, is_rule_change, is_ready, error)) {
        return false;
    }
    *is_ready = *is_ready && stream_gate_passed_lsn(gate_of(context)) >= export->awaited_lsn;
    return true;
}

/* With the gate closed. A commit that stays invisible for longer is waited for as any other writer is. */
static bool await_passed(SnapshotExport *export, const CutterContext *context, GError **error)
{
    const int64_t deadline_ms = clock_ms() + VISIBLE_MS;
    PassedState passed = PASSED_SOME_INVISIBLE;
    bool ok = check_passed(export, context, &passed, error);

    while (ok && passed == PASSED_SOME_INVISIBLE && clock_ms() < deadline_ms) {
        ok = latch_sleep(context->database->latch, VISIBLE_POLL_MS, error) &&
             check_passed(export, context, &passed, error);
    }
    if (passed != PASSED_ALL_VISIBLE) {
        forget_writers(export);
    }
    return ok;
}

/* Sets `*lsn` only if the snapshot has a place, and that is not before a cut that is queued already. */
static bool search(SnapshotExport *export, const Cutter *cutter, const PGresult *snapshot, uint64_t *lsn,
                   GError **error)
{
    const CutterContext *context = &cutter->context;
    Latch *latch = context->database->latch;
    const int64_t deadline_ms = clock_ms() + clock_backoff(export->timeouts, FIRST_SEARCH_MS, LONGEST_SEARCH_MS);
    SearchState state = SEARCH_RUNNING;
    uint64_t place = 0;

    stream_gate_search(gate_of(context), PQgetvalue(snapshot, 0, 0), result_lsn(snapshot, 0, 1), latch);
    bool ok = cutter_commit_message(cutter, error);
    while (ok && (state = stream_gate_search_state(gate_of(context), &place)) == SEARCH_RUNNING &&
           clock_ms() < deadline_ms) {
        ok = latch_wait(latch, clock_until(deadline_ms), error);
    }
    if (state == SEARCH_RUNNING) {
        export->timeouts++;
        export->awaited_lsn = result_lsn(snapshot, 0, 1);
    } else if (state == SEARCH_FOUND && place >= cut_queue_last_lsn(context->cut_queue)) {
        *lsn = place;
    } else {
        export->misses++;
    }
    return ok;
}

static bool try_snapshot(SnapshotExport *export, const Cutter *cutter, Database *keeper, uint64_t *lsn, GError **error)
{
    StreamGate *gate = gate_of(&cutter->context);

    stream_gate_close(gate);
    const bool ok = await_passed(export, &cutter->context, error);
    if (!ok || export->recording == 0) {
        return ok;
    }
    g_autoptr(PGresult) snapshot =
        database_query(keeper, BEGIN_SQL "SELECT pg_current_snapshot(), pg_current_wal_insert_lsn()", NULL, error);
    const bool has_searched = snapshot != NULL && search(export, cutter, snapshot, lsn, error);
    if (!has_searched || *lsn != 0) {
        return has_searched;
    }
    stream_gate_open(gate);
    return database_execute(keeper, "ROLLBACK", NULL, error);
}

/* Making a slot waits for every open writer, so each try has a deadline. */
static bool try_slot(SnapshotExport *export, const CutterContext *context, Database *keeper, uint64_t *lsn,
                     GError **error)
{
    const CaptureContext *capture = context->capture;
    g_autoptr(Database) exporter =
        database_connect(capture->dsn, CONNECT_REPLICATION, capture->who, keeper->latch, error);
    g_autofree char *command = g_strdup_printf(
        "CREATE_REPLICATION_SLOT trailhub_cut_%016" PRIx64 " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", token_new());
    g_autoptr(GString) sql = g_string_new(BEGIN_SQL "SET TRANSACTION SNAPSHOT ");

    export->misses = 0;
    if (exporter == NULL) {
        return false;
    }
    log_info(capture->who, "takes a snapshot with a temporary slot, because commits become visible out of order");
    stream_gate_close(gate_of(context));
    exporter->deadline_ms = clock_ms() + clock_backoff(export->slot_tries++, FIRST_SLOT_MS, LONGEST_SLOT_MS);
    g_autoptr(PGresult) slot = database_query(exporter, command, NULL, error);
    if (slot == NULL) {
        return false;
    }
    *lsn = result_lsn(slot, 0, 1);
    quote_literal(sql, PQgetvalue(slot, 0, 2));
    return database_execute(keeper, sql->str, NULL, error);
}

bool snapshot_export_enter(SnapshotExport *export, const Cutter *cutter, Database *keeper, uint64_t *lsn,
                           GError **error)
{
    const unsigned misses = export->misses;
    bool ok = true;

    *lsn = 0;
    if (misses >= MISSES_BEFORE_SLOT && export->writers == NULL) {
        ok = try_slot(export, &cutter->context, keeper, lsn, error);
    } else {
        /* Only a miss is tried again at once. */
        for (unsigned i = 0; ok && i < SEARCHES_PER_CALL && export->misses == misses + i; i++) {
            ok = try_snapshot(export, cutter, keeper, lsn, error);
        }
    }
    return ok || error_prefix(error, "cannot take a snapshot of the source: ");
}
