#include "capture/inspection.h"

#include "capture/claim_store.h"
#include "capture/inspect_maps.h"
#include "capture/inspect_parents.h"
#include "capture/inspect_rows.h"
#include "capture/inspect_sequences.h"
#include "capture/inspect_server.h"
#include "capture/inspect_tables.h"
#include "capture/upgrade.h"
#include "capture/watch.h"
#include "postgres/whereabouts.h"
#include "proto/message.h"

static void table_clear(void *data)
{
    InspectedTable *table = data;

    g_ptr_array_unref(table->bad_columns);
    g_free(table->counts);
    g_free(table->shifts);
}

static void passed_over_clear(void *data)
{
    PassedOver *relation = data;

    g_free(relation->label);
    g_free(relation->kind);
}

Inspection *inspection_new(const char *source, const Pb__Spec *spec)
{
    Inspection *inspection = g_new(Inspection, 1);

    *inspection = (Inspection){.source = source,
                               .spec = spec,
                               .findings = findings_new(),
                               .upgrade = g_strdup(""),
                               .spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                               .state.surplus = g_ptr_array_new_with_free_func(g_free),
                               .state.unprepared = g_ptr_array_new(),
                               .tables = g_array_new(FALSE, FALSE, sizeof(InspectedTable)),
                               .passed_over = g_array_new(FALSE, FALSE, sizeof(PassedOver))};
    g_array_set_clear_func(inspection->tables, table_clear);
    g_array_set_clear_func(inspection->passed_over, passed_over_clear);
    survey_check_rules(spec, inspection->findings);
    return inspection;
}

void inspection_free(Inspection *inspection)
{
    g_clear_pointer(&inspection->outline, outline_free);
    g_hash_table_unref(inspection->spellings);
    g_free(inspection->whereabouts);
    g_array_unref(inspection->passed_over);
    g_array_unref(inspection->tables);
    g_ptr_array_unref(inspection->state.surplus);
    g_ptr_array_unref(inspection->state.unprepared);
    g_ptr_array_unref(inspection->findings);
    g_clear_pointer(&inspection->survey, survey_free);
    g_clear_pointer(&inspection->former_survey, survey_free);
    g_free(inspection->money_column);
    g_free(inspection->lc_monetary);
    g_free(inspection->version);
    g_free(inspection->upgrade);
    g_free(inspection->slot);
    g_free(inspection);
}

Database *inspection_connect(const Dsn *dsn, const char *who, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(dsn, CONNECT_SQL, who, latch, error);

    /* Even the catalog can be locked, by VACUUM FULL. */
    return database != NULL &&
                   database_execute(database, "SET default_transaction_read_only = on; SET lock_timeout = '2s'", NULL,
                                    error)
               ? g_steal_pointer(&database)
               : NULL;
}

static void add_table(Inspection *inspection, const CatalogTable *table, bool is_sound)
{
    const InspectedTable inspected = {table, is_sound, g_ptr_array_new_with_free_func(g_free), NULL, NULL};

    g_array_append_val(inspection->tables, inspected);
    for (guint i = 0; i < table->leaves->len; i++) {
        CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);
        if (!leaf_is_prepared(leaf)) {
            g_ptr_array_add(inspection->state.unprepared, leaf);
        }
    }
}

static bool take_survey(Inspection *inspection, Database *database, GError **error)
{
    g_autoptr(Pb__Plan) claims =
        inspection->is_schema_ours ? claim_store_peek(database, inspection->source, error) : MESSAGE_NEW(plan);
    const SurveyInput input = {database, database, inspection->spec, inspection->slot, claims, CATALOG_FOR_PREPARE};
    Survey *survey = claims != NULL ? survey_take(&input, error) : NULL;

    for (guint i = 0; survey != NULL && i < survey->tables->len; i++) {
        const CatalogTable *table = survey_table(survey, i);
        GPtrArray *faults = survey_faults(survey, i);
        if (table->is_logged_table && !table->spec->skip) {
            add_table(inspection, table, faults->len == 0);
        }
        findings_take(inspection->findings, faults);
    }
    if (survey != NULL) {
        findings_take(inspection->findings, survey->held_back);
    }
    inspection->survey = survey;
    if (survey == NULL || inspection->former == NULL) {
        return survey != NULL;
    }
    inspection->former_survey = survey_take(
        &(SurveyInput){database, database, inspection->former, inspection->slot, survey->plan, CATALOG_FOR_PREPARE},
        error);
    return inspection->former_survey != NULL;
}

static bool take_outline(Inspection *inspection, Database *database, const char *place, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (guint i = 0; i < inspection->tables->len; i++) {
        g_ptr_array_add(tables, inspected_table(inspection, i)->table->table);
    }
    inspection->outline = outline_read(database, tables, place, inspection->findings, error);
    return inspection->outline != NULL;
}

static bool inspect_upgrade(Inspection *inspection, Database *database, const char *place, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *sql = inspection->is_schema_ours ? upgrade_sql(database, &failure) : NULL;

    if (sql != NULL) {
        g_free(inspection->upgrade);
        inspection->upgrade = sql;
    } else if (error_is(failure, ERROR_PROBLEM)) {
        findings_add_error(inspection->findings, SEVERITY_PROBLEM, "upgrade", place, failure);
        return true;
    }
    return failure == NULL || error_pass(error, &failure);
}

static bool inspect(Inspection *inspection, const Dsn *dsn, CountDepth depth, Latch *latch, GError **error)
{
    g_autoptr(Database) database = inspection_connect(dsn, "check", latch, error);

    inspection->slot = database != NULL ? slot_name(database, inspection->source, error) : NULL;
    inspection->whereabouts = inspection->slot != NULL ? whereabouts_read(database, error) : NULL;
    if (inspection->whereabouts == NULL || !inspect_server(inspection, database, dsn, error) ||
        !inspect_upgrade(inspection, database, dsn->place, error) ||
        !watch_inspect(inspection, database, dsn->place, error) || !take_survey(inspection, database, error) ||
        !inspect_tables(inspection, database, dsn->place, error)) {
        return false;
    }
    inspect_parents(inspection);
    Database *watcher = inspection_connect(dsn, "check", latch, error);
    /* The rows come first, and leave the session with hardly any patience for a lock. */
    return watcher != NULL && inspect_rows(inspection, database, watcher, depth, error) &&
           take_outline(inspection, database, dsn->place, error) && inspect_maps(inspection, database, error) &&
           inspect_sequences(inspection, database, dsn->place, error);
}

void inspection_run(Inspection *inspection, const Dsn *dsn, CountDepth depth, Latch *latch)
{
    g_autoptr(GError) failure = NULL;

    if (!inspect(inspection, dsn, depth, latch, &failure)) {
        Finding *finding =
            findings_add_error(inspection->findings, SEVERITY_PROBLEM, "unreachable", dsn->place, failure);
        if (finding->remedies->len == 0) {
            finding_remedy(finding, "the source was not checked to the end; try again");
        }
    }
    /* A rule that does not parse is a fault of each table that it is for. */
    findings_drop_repeats(inspection->findings);
}
