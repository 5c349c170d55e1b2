#include "capture/check/checks.h"

#include "capture/event_trigger/install.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/filter_guard_store.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"

#include <jansson.h>

/* The entries of this source, as an SQL literal for trailhub.ddl_watch(). */
static char *entries_sql(const SourceReport *report)
{
    const bool stores_guards = filter_guard_store_is_needed(report->spec);

    if (!report->event_trigger.is_wanted) {
        return g_strdup("NULL");
    }
    json_t *schemas = json_object();
    for (size_t i = 0; i < report->spec->n_tables; i++) {
        const Pb__TableSpec *entry = report->spec->tables[i];
        const bool logs_whole_rows = entry_reads_whole_rows(entry) && !entry_logs_only_keys(entry);

        if (json_object_get(schemas, entry->schema) == NULL) {
            json_object_set_new(schemas, entry->schema, json_object());
        }
        json_object_set_new(json_object_get(schemas, entry->schema), entry->name,
                            json_pack("{sbsbsb}", "skip", entry->skip, "whole", logs_whole_rows, "guards",
                                      stores_guards && filter_guard_entry_guards(entry)));
    }
    json_t *entries = json_pack("{ssso}", "source", report->source, "schemas", schemas);
    g_autofree char *text = json_dumps(entries, 0);
    json_decref(entries);
    return quoted_literal(text);
}

static bool compare_entries(SourceReport *report, Database *database, GError **error)
{
    g_autofree char *entries = entries_sql(report);
    g_autofree char *sql = g_strdup_printf(
        "SELECT (SELECT entries FROM trailhub.ddl_watched() WHERE publication = $1) IS DISTINCT FROM %s::jsonb",
        entries);
    g_autoptr(PGresult) differs = database_query(database, sql, PARAMETERS(report->slot), error);

    report->event_trigger_is_stale = differs != NULL && result_bool(differs, 0, 0);
    return differs != NULL;
}

bool check_event_trigger(SourceReport *report, Database *database, GError **error)
{
    const EventTriggerState *trigger = &report->event_trigger;

    if (!catalog_try_event_trigger(database, report->spec, report->slot, &report->event_trigger, error)) {
        return false;
    }
    if (!trigger->is_wanted && !report->spec->polls) {
        Finding *finding =
            findings_add(report->findings, SEVERITY_WARNING, "polling", report->dsn->place,
                         "this user may not create event triggers, so capture polls for schema changes: every table "
                         "gets REPLICA IDENTITY FULL, and more schema changes have their table copied again");
        finding_remedy(finding, "prepare as a superuser or as a managed service's administrator, or accept this by "
                                "setting `event_trigger: false` on the source");
    }
    const bool upgrades = report->upgrade[0] != '\0';
    report->event_trigger_is_stale = trigger->is_wanted && (!trigger->has_entries || upgrades);
    return report->event_trigger_is_stale || upgrades || !report->is_schema_ours || !trigger->may_install ||
           trigger->key_oid == 0 || compare_entries(report, database, error);
}

char *event_trigger_prepare_sql(const SourceReport *report)
{
    if (!report->event_trigger_is_stale) {
        return g_strdup("");
    }
    g_autofree char *installation = report->event_trigger.key_oid == 0 ? event_trigger_install_sql() : g_strdup("");
    g_autofree char *entries = entries_sql(report);
    return g_strdup_printf("%sSELECT trailhub.ddl_watch('%s', %s);\n", installation, report->slot, entries);
}
