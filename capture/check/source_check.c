#include "capture/check/source_check.h"

#include "capture/check/checks.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/trailhub_schema/upgrade.h"
#include "postgres/admin/database_identity.h"
#include "proto/message.h"

static void add_table(SourceReport *report, const CatalogTable *table, bool is_valid)
{
    const CheckedTable checked = {table, is_valid, g_ptr_array_new_with_free_func(g_free), NULL, NULL};

    g_array_append_val(report->tables, checked);
    for (guint i = 0; i < table->leaves->len; i++) {
        CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);
        if (!leaf_is_prepared(leaf)) {
            g_ptr_array_add(report->state.unprepared, leaf);
        }
    }
}

static bool resolve_tables(SourceReport *report, Database *database, GError **error)
{
    g_autoptr(Pb__Plan) filter_guards =
        report->is_schema_ours ? filter_guard_store_peek(database, report->source, error) : MESSAGE_NEW(plan);
    const ResolverInput input = {database, database, report->spec, report->slot, filter_guards, CATALOG_FOR_PREPARE};
    ResolvedTables *resolved = filter_guards != NULL ? tables_resolve(&input, error) : NULL;

    for (guint i = 0; resolved != NULL && i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);
        GPtrArray *faults = resolved_faults(resolved, i);
        if (table->is_logged_table && !table->spec->skip) {
            add_table(report, table, faults->len == 0);
        }
        findings_take(report->findings, faults);
    }
    if (resolved != NULL) {
        findings_take(report->findings, resolved->warnings);
    }
    report->resolved = resolved;
    if (resolved == NULL || report->former == NULL) {
        return resolved != NULL;
    }
    report->former_resolved = tables_resolve(
        &(ResolverInput){database, database, report->former, report->slot, resolved->plan, CATALOG_FOR_PREPARE}, error);
    return report->former_resolved != NULL;
}

static bool check_upgrade(SourceReport *report, Database *database, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *sql = report->is_schema_ours ? upgrade_sql(database, &failure) : NULL;

    if (sql != NULL) {
        g_free(report->upgrade);
        report->upgrade = sql;
    } else if (error_is(failure, ERROR_PROBLEM)) {
        findings_add_error(report->findings, SEVERITY_PROBLEM, "upgrade", report->dsn->place, failure);
        return true;
    }
    return failure == NULL || error_pass(error, &failure);
}

static bool run_checks(SourceReport *report, CountDepth depth, Latch *latch, GError **error)
{
    g_autoptr(Database) database = source_connect_read_only(report->dsn, "check", latch, error);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    report->slot = database != NULL ? slot_name(database, report->source, error) : NULL;
    if (report->slot != NULL && source_report_is_migration(report)) {
        return check_migration(report, database, error);
    }
    report->database_identity = report->slot != NULL ? database_identity_read(database, error) : NULL;
    if (report->database_identity == NULL || !check_source_server(report, database, error) ||
        !check_upgrade(report, database, error) || !check_event_trigger(report, database, error) ||
        !resolve_tables(report, database, error) || !check_source_tables(report, database, error)) {
        return false;
    }
    check_foreign_keys(report);
    for (guint i = 0; i < report->tables->len; i++) {
        g_ptr_array_add(tables, checked_table(report, i)->table->table);
    }
    return check_source_rows(report, database, depth, error) &&
           (report->summary = source_summary_read(database, tables, report->dsn->place, report->findings, error)) !=
               NULL &&
           check_source_maps(report, database, error) && check_source_sequences(report, database, tables, error);
}

void source_check_run(SourceReport *report, CountDepth depth, Latch *latch)
{
    g_autoptr(GError) failure = NULL;

    if (!run_checks(report, depth, latch, &failure)) {
        Finding *finding =
            findings_add_error(report->findings, SEVERITY_PROBLEM, "unreachable", report->dsn->place, failure);
        if (finding->remedies->len == 0) {
            finding_remedy(finding, "the check of this source did not finish; try again");
        }
    }
    /* A rule that does not parse has been reported once for each of its tables. */
    findings_drop_repeats(report->findings);
}
