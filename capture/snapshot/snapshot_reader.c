#include "capture/snapshot/snapshot_reader.h"

#include "postgres/client/quote.h"

#include <inttypes.h>

enum {
    /* The stream waits while the plan is read. */
    PLAN_LOCK_MS = 200
};

SnapshotReader *snapshot_reader_new(const CaptureContext *capture)
{
    return g_memdup2(&(SnapshotReader){capture, .latch = latch_new()}, sizeof(SnapshotReader));
}

void snapshot_reader_free(SnapshotReader *reader)
{
    snapshot_reader_disconnect(reader, NULL);
    latch_free(reader->latch);
    g_free(reader->name);
    g_free(reader);
}

static Database *open_connection(const SnapshotReader *reader, Latch *latch, GError **error)
{
    return database_connect(reader->capture->dsn, CONNECT_SQL, reader->capture->who, latch, error);
}

bool snapshot_reader_connect(SnapshotReader *reader, Latch *latch, GError **error)
{
    reader->keeper = open_connection(reader, latch, error);
    reader->database = reader->keeper != NULL ? open_connection(reader, latch, error) : NULL;
    return reader->database != NULL;
}

static bool import_snapshot(SnapshotReader *reader, GError **error)
{
    g_autofree char *name = quoted_literal(reader->name);
    g_autofree char *sql = g_strdup_printf("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "
                                           "%s; SAVEPOINT unlocked; SET LOCAL lock_timeout = %d",
                                           name, PLAN_LOCK_MS);

    reader->watchdog = lock_watchdog_start(reader->database, reader->latch, reader->keeper, LOCK_WATCHDOG_END_SESSION);
    return database_execute(reader->database, sql, NULL, error);
}

bool snapshot_reader_enter(SnapshotReader *reader, GError **error)
{
    g_autoptr(PGresult) exported = database_query(reader->keeper, "SELECT pg_export_snapshot()", NULL, error);

    reader->name = exported != NULL ? result_copy(exported, 0, 0) : NULL;
    return exported != NULL && import_snapshot(reader, error);
}

bool snapshot_reader_reconnect(SnapshotReader *reader, GError **error)
{
    g_clear_pointer(&reader->database, database_close);
    if (!lock_watchdog_stop(reader->watchdog, error)) {
        return false;
    }
    g_clear_pointer(&reader->watchdog, lock_watchdog_free);
    reader->database = open_connection(reader, reader->latch, error);
    return reader->database != NULL && import_snapshot(reader, error);
}

void snapshot_reader_disconnect(SnapshotReader *reader, GError **failure)
{
    if (reader->watchdog != NULL && failure != NULL && *failure != NULL) {
        lock_watchdog_explain(reader->watchdog, failure);
    }
    g_clear_pointer(&reader->database, database_close);
    g_clear_pointer(&reader->watchdog, lock_watchdog_free);
    g_clear_pointer(&reader->keeper, database_close);
}

bool snapshot_reader_start_over(SnapshotReader *reader, int64_t lock_timeout_ms, const char *sql, GError **error)
{
    g_autofree char *all =
        g_strdup_printf("ROLLBACK TO unlocked; SET LOCAL lock_timeout = %" PRId64 "; %s", MAX(lock_timeout_ms, 1), sql);

    if (lock_watchdog_waiter(reader->watchdog) != 0 && !snapshot_reader_reconnect(reader, error)) {
        return false;
    }
    reader->database->sqlstate[0] = '\0';
    return database_execute(reader->database, all, NULL, error);
}

bool snapshot_reader_met_lock(const SnapshotReader *reader)
{
    return reader->database != NULL &&
           (lock_watchdog_waiter(reader->watchdog) != 0 || database_failed_with(reader->database, LOCK_NOT_AVAILABLE) ||
            database_failed_with(reader->database, DEADLOCK_DETECTED));
}
