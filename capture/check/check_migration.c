#include "capture/check/checks.h"

#include "plan/table_links.h"

static void warn_of_rule(const Pb__TableSpec *entry, GPtrArray *findings)
{
    const bool has_rule = entry->where[0] != '\0';

    if (has_rule || entry_has_links(entry)) {
        const char *link = entry->follow != NULL ? "follow" : "referenced_by";

        finding_remedy(findings_add(findings, SEVERITY_WARNING, "no_spokes", entry->place,
                                    "the `%s` of %s.%s has no effect, because there are no spokes",
                                    has_rule ? "where" : link, entry->schema,
                                    entry->name[0] != '\0' ? entry->name : "*"),
                       "the copy gets every row of the feed; a rule chooses the rows that a spoke gets from the copy");
    }
}

bool check_migration(SourceReport *report, Database *database, GError **error)
{
    enum {
        IN_RECOVERY,
        HAS_SLOT
    };
    g_autoptr(PGresult) facts = database_query(
        database, "SELECT pg_is_in_recovery(), EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)",
        PARAMETERS(report->slot), error);

    if (facts == NULL) {
        return false;
    }
    source_report_set_version(report, PQserverVersion(database->connection));
    if (result_bool(facts, 0, IN_RECOVERY)) {
        check_report_standby(report, database);
    }
    if (result_bool(facts, 0, HAS_SLOT)) {
        finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "no_spokes", report->dsn->place,
                                    "the slot %s holds WAL, and without spokes nothing reads it", report->slot),
                       "unless there will be spokes again soon: trailhub unprepare --source %s", report->source);
    }
    for (size_t i = 0; i < report->spec->n_tables; i++) {
        warn_of_rule(report->spec->tables[i], report->findings);
    }
    return true;
}
