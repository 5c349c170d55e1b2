#include "capture/check/source_report.h"

static void table_clear(void *data)
{
    CheckedTable *table = data;

    g_ptr_array_unref(table->bad_columns);
    g_free(table->counts);
    g_free(table->rule_changes);
}

SourceReport *source_report_new(const char *source, const Pb__Spec *spec, const Dsn *dsn)
{
    SourceReport *report = g_new(SourceReport, 1);

    *report = (SourceReport){.source = source,
                             .spec = spec,
                             .dsn = dsn,
                             .findings = findings_new(),
                             .upgrade = g_strdup(""),
                             .spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             .state.surplus = g_ptr_array_new_with_free_func(g_free),
                             .state.unprepared = g_ptr_array_new(),
                             .tables = g_array_new(FALSE, FALSE, sizeof(CheckedTable))};
    g_array_set_clear_func(report->tables, table_clear);
    resolver_check_rules(spec, report->findings);
    return report;
}

void source_report_free(SourceReport *report)
{
    g_clear_pointer(&report->summary, source_summary_free);
    g_hash_table_unref(report->spellings);
    g_free(report->database_identity);
    g_free(report->system);
    rows_free(report->unmatched);
    g_array_unref(report->tables);
    g_ptr_array_unref(report->state.surplus);
    g_ptr_array_unref(report->state.unprepared);
    g_ptr_array_unref(report->findings);
    g_clear_pointer(&report->resolved, resolved_tables_free);
    g_clear_pointer(&report->former_resolved, resolved_tables_free);
    g_free(report->version);
    g_free(report->upgrade);
    g_free(report->slot);
    g_free(report);
}

void source_report_set_version(SourceReport *report, int version_number)
{
    report->version = g_strdup_printf("%d.%d", version_number / 10000, version_number % 10000);
    report->version_number = version_number;
}

Database *source_connect_read_only(const Dsn *dsn, const char *who, Latch *latch, GError **error)
{
    /* Even the catalog can be locked, by VACUUM FULL. */
    static const char settings[] = "SET default_transaction_read_only = on; SET lock_timeout = '2s'";
    g_autoptr(Database) database = database_connect(dsn, CONNECT_SQL, who, latch, error);

    return database != NULL && database_execute(database, settings, NULL, error) ? g_steal_pointer(&database) : NULL;
}
