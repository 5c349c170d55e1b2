#include "capture/check/checks.h"

#include "capture/check/row_count.h"
#include "capture/common/lock_watchdog.h"
#include "capture/common/table_reader.h"
#include "plan/table.h"
#include "postgres/client/quote.h"

#include <inttypes.h>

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

/* A declared key that no index enforces. */
static bool key_needs_check(const CatalogTable *table)
{
    return table->identity.kind == ROW_IDENTITY_DECLARED && table->identity.index == NULL && table->leaves->len > 0;
}

static void report_key(const CatalogTable *table, const char *key, const PGresult *counts, GPtrArray *findings)
{
    const char *label = table->table->label;
    const char *only = table->leaves->len == 1 && table_is_own_leaf(table->table) ? "ONLY " : "";
    const int64_t duplicates = result_integer(counts, 0, 0);
    const int64_t nulls = result_integer(counts, 0, 1);

    if (duplicates > 0) {
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "duplicate_key", table->spec->key_place,
                                        "the key of %s is not unique: %" PRId64 " of its values %s duplicates", label,
                                        duplicates, duplicates == 1 ? "has" : "have");
        finding_remedy(finding, "declare another key or none, or fix the rows that this query shows:");
        finding_sql(finding, "SELECT %s, count(*) FROM %s%s GROUP BY %s HAVING count(*) > 1", key, only, label, key);
    }
    if (nulls > 0) {
        Finding *finding =
            findings_add(findings, SEVERITY_PROBLEM, "null_key", table->spec->key_place,
                         "the key of %s has a NULL in %" PRId64 " row%s", label, nulls, nulls == 1 ? "" : "s");
        finding_remedy(finding, "declare another key or none, or fix the rows that this query shows:");
        finding_sql(finding, "SELECT * FROM %s%s WHERE num_nulls(%s) > 0", only, label, key);
    }
}

/* Reads the whole table in one statement. It names each leaf, because the user may not be allowed to read the parent.
 */
static bool check_key(Database *database, const CatalogTable *table, const char *cast, GPtrArray *findings,
                      GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < table->identity.column_count; i++) {
        quote_identifier(g_string_append(key, i > 0 ? ", " : ""), table->identity.columns[i]);
        g_string_append(key, cast);
    }
    for (size_t i = 0; i < table->table->on_source->n_leaves; i++) {
        g_string_append_printf(rows, "%sSELECT %s FROM ", i > 0 ? " UNION ALL " : "", key->str);
        table_append_from(rows, table->table->on_source->leaves[i], 1);
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) FILTER (WHERE nulls = 0 AND copies > 1), sum(copies) FILTER (WHERE nulls > 0) "
                        "FROM (SELECT num_nulls(%s), count(*) FROM (%s) AS rows GROUP BY %s) AS keys(nulls, copies)",
                        key->str, rows->str, key->str);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) counts = database_query(database, sql, NULL, &failure);
    if (counts != NULL) {
        report_key(table, key->str, counts, findings);
        return true;
    }
    /* A type without an equality operator is compared by its text, as a spoke does. */
    return cast[0] == '\0' && database_failed_with(database, UNDEFINED_FUNCTION)
               ? check_key(database, table, "::text", findings, error)
               : error_pass(error, &failure);
}

static GArray *list_jobs(const SourceReport *report)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(ScanJob));

    for (guint i = 0; i < report->tables->len; i++) {
        CheckedTable *table = checked_table(report, i);
        if (key_needs_check(table->table)) {
            g_array_append_vals(jobs, &(ScanJob){table, SCAN_KEY}, 1);
        }
        if (table->is_valid) {
            g_array_append_vals(jobs, &(ScanJob){table, SCAN_ROWS}, 1);
        }
        if (table->is_valid && report->former != NULL) {
            g_array_append_vals(jobs, &(ScanJob){table, SCAN_MOVES}, 1);
        }
    }
    return jobs;
}

/* A key that could not be checked is an error, because `prepare` would otherwise accept it. */
static void report_unread(const SourceReport *report, const ScanJob *job, const char *reason)
{
    const CatalogTable *table = job->table->table;
    const bool is_key = job->kind == SCAN_KEY;

    finding_remedy(findings_add(report->findings, job->kind == SCAN_ROWS ? SEVERITY_WARNING : SEVERITY_PROBLEM,
                                "unread", is_key ? table->spec->key_place : table->spec->place,
                                is_key ? "the key of %s was not checked: %s" : "the rows of %s were not counted: %s",
                                table->table->label, reason),
                   "try again later");
}

static bool run_job(SourceReport *report, Database *database, const ScanJob *job, CountDepth depth, GError **error)
{
    database->sqlstate[0] = '\0';
    switch (job->kind) {
    case SCAN_KEY:
        return check_key(database, job->table->table, "", report->findings, error);
    case SCAN_ROWS:
        return row_count_by_spoke(database, report, job->table, depth, error);
    default:
        return row_count_moves(database, report, job->table, error);
    }
}

/* Leaves in `*jobs` those whose tables were locked, or were needed by another session. */
static bool run_round(SourceReport *report, Database *database, GArray **jobs, CountDepth depth, GError **error)
{
    g_autoptr(GArray) due = *jobs;

    *jobs = g_array_new(FALSE, FALSE, sizeof(ScanJob));
    for (guint i = 0; i < due->len; i++) {
        const ScanJob *job = &g_array_index(due, ScanJob, i);
        g_autoptr(GError) failure = NULL;

        if (run_job(report, database, job, depth, &failure)) {
            continue;
        }
        if (PQtransactionStatus(database->connection) != PQTRANS_IDLE) {
            return error_pass(error, &failure);
        }
        if (database_failed_with(database, LOCK_NOT_AVAILABLE) || database_failed_with(database, QUERY_CANCELED)) {
            g_array_append_vals(*jobs, job, 1);
        } else if (!database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
            /* A missing privilege is reported by another finding. */
            report_unread(report, job, failure->message);
        }
    }
    return true;
}

bool check_source_rows(SourceReport *report, Database *database, CountDepth depth, GError **error)
{
    g_autoptr(Database) second = source_connect_read_only(report->dsn, "check", database->latch, error);

    if (second == NULL) {
        return false;
    }
    g_autoptr(LockWatchdog) watchdog =
        lock_watchdog_start(database, database->latch, second, LOCK_WATCHDOG_CANCEL_STATEMENT);
    g_autoptr(GArray) jobs = list_jobs(report);
    /* A migration may have locked thousands of tables. So wait between rounds, and not for each table. */
    bool ok = database_execute(database, "SET lock_timeout = 1", NULL, error);

    for (int round = 0; ok && jobs->len > 0 && round < TRIES; round++) {
        ok = (round == 0 || latch_sleep(database->latch, PAUSE_MS, error)) &&
             run_round(report, database, &jobs, depth, error);
    }
    for (guint i = 0; ok && i < jobs->len; i++) {
        report_unread(report, &g_array_index(jobs, ScanJob, i), "another session holds or needs a lock on it");
    }
    return ok;
}
