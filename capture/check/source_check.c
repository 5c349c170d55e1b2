#include "capture/check/source_check.h"

#include "capture/check/check_event_trigger.h"
#include "capture/check/check_foreign_keys.h"
#include "capture/check/check_maps.h"
#include "capture/check/check_rows.h"
#include "capture/check/check_sequences.h"
#include "capture/check/check_server.h"
#include "capture/check/check_tables.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/trailhub_schema/upgrade.h"
#include "postgres/admin/database_identity.h"
#include "proto/message.h"

Database *source_connect_read_only(const Dsn *dsn, const char *who, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(dsn, CONNECT_SQL, who, latch, error);

    /* Even the catalog can be locked, by VACUUM FULL. */
    return database != NULL &&
                   database_execute(database, "SET default_transaction_read_only = on; SET lock_timeout = '2s'", NULL,
                                    error)
               ? g_steal_pointer(&database)
               : NULL;
}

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

static bool take_survey(SourceReport *report, Database *database, GError **error)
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
        findings_take(report->findings, resolved->held_back);
    }
    report->resolved = resolved;
    if (resolved == NULL || report->former == NULL) {
        return resolved != NULL;
    }
    report->former_resolved = tables_resolve(
        &(ResolverInput){database, database, report->former, report->slot, resolved->plan, CATALOG_FOR_PREPARE}, error);
    return report->former_resolved != NULL;
}

static bool take_outline(SourceReport *report, Database *database, const char *place, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (guint i = 0; i < report->tables->len; i++) {
        g_ptr_array_add(tables, checked_table(report, i)->table->table);
    }
    report->outline = source_summary_read(database, tables, place, report->findings, error);
    return report->outline != NULL;
}

static bool inspect_upgrade(SourceReport *report, Database *database, const char *place, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *sql = report->is_schema_ours ? upgrade_sql(database, &failure) : NULL;

    if (sql != NULL) {
        g_free(report->upgrade);
        report->upgrade = sql;
    } else if (error_is(failure, ERROR_PROBLEM)) {
        findings_add_error(report->findings, SEVERITY_PROBLEM, "upgrade", place, failure);
        return true;
    }
    return failure == NULL || error_pass(error, &failure);
}

static bool inspect(SourceReport *report, const Dsn *dsn, CountDepth depth, Latch *latch, GError **error)
{
    g_autoptr(Database) database = source_connect_read_only(dsn, "check", latch, error);

    report->slot = database != NULL ? slot_name(database, report->source, error) : NULL;
    report->whereabouts = report->slot != NULL ? database_identity_read(database, error) : NULL;
    if (report->whereabouts == NULL || !check_source_server(report, database, dsn, error) ||
        !inspect_upgrade(report, database, dsn->place, error) ||
        !check_event_trigger(report, database, dsn->place, error) || !take_survey(report, database, error) ||
        !check_source_tables(report, database, dsn->place, error)) {
        return false;
    }
    check_foreign_keys(report);
    Database *watcher = source_connect_read_only(dsn, "check", latch, error);
    /* The rows come first, and leave the session with hardly any patience for a lock. */
    return watcher != NULL && check_source_rows(report, database, watcher, depth, error) &&
           take_outline(report, database, dsn->place, error) && check_source_maps(report, database, error) &&
           check_source_sequences(report, database, dsn->place, error);
}

void source_check_run(SourceReport *report, const Dsn *dsn, CountDepth depth, Latch *latch)
{
    g_autoptr(GError) failure = NULL;

    if (!inspect(report, dsn, depth, latch, &failure)) {
        Finding *finding = findings_add_error(report->findings, SEVERITY_PROBLEM, "unreachable", dsn->place, failure);
        if (finding->remedies->len == 0) {
            finding_remedy(finding, "the source was not checked to the end; try again");
        }
    }
    /* A rule that does not parse is a fault of each table that it is for. */
    findings_drop_repeats(report->findings);
}
