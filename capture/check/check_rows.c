#include "capture/check/check_rows.h"

#include "capture/check/check_key.h"
#include "capture/check/row_count.h"
#include "capture/common/lock_watchdog.h"

enum {
    TRIES = 4,
    PAUSE_MS = 500
};

typedef enum {
    SCAN_KEY,
    SCAN_ROWS,
    SCAN_MOVES,
} ScanKind;

typedef struct {
    CheckedTable *table;
    ScanKind kind;
} ScanJob;

typedef struct {
    SourceReport *report;
    Database *database;
    CountDepth depth;
} RowScanner;

static GArray *list_scans(const SourceReport *report)
{
    GArray *scans = g_array_new(FALSE, FALSE, sizeof(ScanJob));

    for (guint i = 0; i < report->tables->len; i++) {
        CheckedTable *table = checked_table(report, i);
        if (key_needs_check(table->table)) {
            g_array_append_vals(scans, &(ScanJob){table, SCAN_KEY}, 1);
        }
        if (table->is_valid) {
            g_array_append_vals(scans, &(ScanJob){table, SCAN_ROWS}, 1);
        }
        if (table->is_valid && report->former != NULL) {
            g_array_append_vals(scans, &(ScanJob){table, SCAN_MOVES}, 1);
        }
    }
    return scans;
}

/* A key that could not be checked is an error, because `prepare` would otherwise accept it. */
static void report_unread(const RowScanner *scanner, const ScanJob *scan, const char *reason)
{
    const CatalogTable *table = scan->table->table;
    GPtrArray *findings = scanner->report->findings;

    finding_remedy(scan->kind == SCAN_KEY
                       ? findings_add(findings, SEVERITY_PROBLEM, "unread", table->spec->key_place,
                                      "the key of %s was not checked: %s", table->table->label, reason)
                       : findings_add(findings, scan->kind == SCAN_ROWS ? SEVERITY_WARNING : SEVERITY_PROBLEM, "unread",
                                      table->spec->place, "the rows of %s were not counted: %s", table->table->label,
                                      reason),
                   "try again later");
}

static bool run_scan(const RowScanner *scanner, const ScanJob *scan, GError **error)
{
    SourceReport *report = scanner->report;

    switch (scan->kind) {
    case SCAN_KEY:
        return check_declared_key(scanner->database, scan->table->table, report->findings, error);
    case SCAN_ROWS:
        return row_count_by_spoke(scanner->database, report, scan->table, scanner->depth, error);
    default:
        return row_count_moves(scanner->database, report, scan->table, error);
    }
}

/* Adds the scan to `deferred` if the table is busy. Fails only if the connection does. */
static bool try_scan(const RowScanner *scanner, const ScanJob *scan, GArray *deferred, GError **error)
{
    Database *database = scanner->database;
    g_autoptr(GError) failure = NULL;

    database->sqlstate[0] = '\0';
    if (run_scan(scanner, scan, &failure)) {
        return true;
    }
    if (PQtransactionStatus(database->connection) != PQTRANS_IDLE) {
        return error_pass(error, &failure);
    }
    if (database_failed_with(database, LOCK_NOT_AVAILABLE) || database_failed_with(database, QUERY_CANCELED)) {
        g_array_append_vals(deferred, scan, 1);
    } else if (!database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
        /* A missing privilege is reported by another finding. */
        report_unread(scanner, scan, failure->message);
    }
    return true;
}

bool check_source_rows(SourceReport *report, Database *database, Database *watchdog_connection, CountDepth depth,
                       GError **error)
{
    const RowScanner scanner = {report, database, depth};
    g_autoptr(GArray) scans = list_scans(report);
    g_autoptr(LockWatchdog) watchdog =
        lock_watchdog_start(database, database->latch, watchdog_connection, LOCK_WATCHDOG_CANCEL_STATEMENT);
    /* A migration may have locked thousands of tables. So wait between rounds, and not for each table. */
    bool ok = database_execute(database, "SET lock_timeout = 1", NULL, error);

    for (int round = 0; ok && scans->len > 0 && round < TRIES; round++) {
        g_autoptr(GArray) due = scans;
        scans = g_array_new(FALSE, FALSE, sizeof(ScanJob));
        ok = round == 0 || latch_sleep(database->latch, PAUSE_MS, error);
        for (guint i = 0; ok && i < due->len; i++) {
            ok = try_scan(&scanner, &g_array_index(due, ScanJob, i), scans, error);
        }
    }
    for (guint i = 0; ok && i < scans->len; i++) {
        report_unread(&scanner, &g_array_index(scans, ScanJob, i), "another session holds or needs a lock on it");
    }
    return ok;
}
