#include "capture/check/checks.h"

#include "capture/check/server_state.sql.h"
#include "capture/common/patroni.h"
#include "capture/common/server_version.h"
#include "capture/common/slot.h"
#include "capture/common/stale_slots.h"
#include "postgres/admin/trailhub_schema.h"

#include <inttypes.h>

enum {
    SLOTS_NEEDED = 2 /* one for the stream, and one that a snapshot uses for a moment */
};

enum {
    WAL_LEVEL,
    IN_RECOVERY,
    MAX_SLOTS,
    OTHER_SLOTS,
    MAX_SENDERS,
    USER,
    MAY_REPLICATE,
    HAS_SCHEMA,
    HAS_PUBLICATION,
    PUBLISHES_EVERYTHING,
    HAS_SLOT,
    SLOT_IS_INVALID,
};

static void check_version(int version, const char *place, GPtrArray *findings)
{
    g_autoptr(GError) failure = NULL;

    if (!server_version_check(version, &failure)) {
        findings_add_error(findings, SEVERITY_PROBLEM, "old_release", place, failure);
    } else if (server_minor_to_update_to(version) != 0) {
        Finding *finding = findings_add(findings, SEVERITY_WARNING, "old_release", place,
                                        "PostgreSQL %d.%d has a bug in logical decoding that can stop the stream",
                                        version / 10000, version % 10000);
        finding_remedy(finding, "update it to %d.%d or later", version / 10000, server_minor_to_update_to(version));
    }
}

static void check_limit(const char *setting, int64_t current, int64_t needed, const char *place, GPtrArray *findings)
{
    if (current < needed) {
        Finding *finding = findings_add(
            findings, SEVERITY_PROBLEM, "setting", place,
            "%s is too low: trailhub needs one for its stream, and one more while it copies tables", setting);
        finding_remedy(finding, "raise it, and restart PostgreSQL:");
        finding_sql(finding, "ALTER SYSTEM SET %s = %" PRId64, setting, needed);
    }
}

static void check_settings(const PGresult *facts, const char *place, GPtrArray *findings)
{
    if (strcmp(PQgetvalue(facts, 0, WAL_LEVEL), "logical") != 0) {
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "setting", place,
                                        "wal_level is %s, and must be logical", PQgetvalue(facts, 0, WAL_LEVEL));
        finding_remedy(finding, "set it, and restart PostgreSQL:");
        finding_sql(finding, "ALTER SYSTEM SET wal_level = logical");
    }
    check_limit("max_replication_slots", result_integer(facts, 0, MAX_SLOTS),
                result_integer(facts, 0, OTHER_SLOTS) + SLOTS_NEEDED, place, findings);
    check_limit("max_wal_senders", result_integer(facts, 0, MAX_SENDERS), SLOTS_NEEDED, place, findings);
}

/* Managed services each grant this right in their own way, so the only test is to connect. */
static void check_replication(SourceReport *report, const PGresult *facts, Latch *latch)
{
    const Dsn *dsn = report->dsn;
    GPtrArray *findings = report->findings;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Database) replication = database_connect(dsn, CONNECT_REPLICATION, "check", latch, &failure);
    g_autoptr(PGresult) system =
        replication != NULL ? database_query(replication, "IDENTIFY_SYSTEM", NULL, &failure) : NULL;

    if (system != NULL) {
        report->system = result_copy(system, 0, 0);
        return;
    }
    if (!result_bool(facts, 0, MAY_REPLICATE)) {
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "grant", dsn->place,
                                        "%s may not open a replication connection", PQgetvalue(facts, 0, USER));
        finding_remedy(finding, "on a managed service, grant its replication role; elsewhere have a superuser run:");
        finding_sql(finding, "ALTER ROLE %s REPLICATION", PQgetvalue(facts, 0, USER));
    } else if (result_integer(facts, 0, MAX_SENDERS) > 0) {
        findings_add_error(findings, SEVERITY_PROBLEM, "unreachable", dsn->place, failure);
    }
}

/* If `prepare` just made a new slot, capture would continue as if no change had been lost. */
static void check_slot(const SourceReport *report, const PGresult *facts, Database *database)
{
    const bool is_invalid = result_bool(facts, 0, SLOT_IS_INVALID);
    g_autoptr(GError) failure = NULL;
    SlotRecord record;

    if (is_invalid ||
        (!report->state.has_slot && slot_read_record(report->slot, database, &record, NULL) && record.lsn != 0)) {
        slot_report_loss(database, report->source, report->slot, is_invalid, &failure);
        findings_add_error(report->findings, SEVERITY_PROBLEM, "lost_slot", report->dsn->place, failure);
    }
}

void check_report_standby(const SourceReport *report, Database *database)
{
    g_autoptr(GError) failure = NULL;

    if (!stale_slots_check_primary(database, report->slot, &failure)) {
        findings_add_error(report->findings, SEVERITY_PROBLEM, "standby", report->dsn->place, failure);
    }
}

static bool check_server_upgrade(SourceReport *report, Database *database, GError **error)
{
    SourceState *state = &report->state;
    g_autoptr(GError) failure = NULL;

    if (!upgrade_record_read(database, report->slot, report->system, &state->server, error)) {
        return false;
    }
    if (state->server.is_pending && !report->accepts_upgrade) {
        upgrade_record_report(&state->server, database, report->source, report->slot, &failure);
        findings_add_error(report->findings, SEVERITY_PROBLEM, "server_upgraded", report->dsn->place, failure);
    }
    return !state->server.is_pending ||
           upgrade_record_check_slot(&state->server, database, report->slot, &state->kept_slot, error);
}

static bool check_patroni(const SourceReport *report, Database *database, GError **error)
{
    g_autoptr(GError) risk = NULL;
    PatroniVerdict verdict = PATRONI_KEEPS_SLOT;

    if (!patroni_check(database, report->slot, &verdict, error)) {
        return false;
    }
    if (verdict != PATRONI_KEEPS_SLOT) {
        patroni_describe(verdict, report->slot, &risk);
        findings_add_error(report->findings, SEVERITY_WARNING, "patroni", report->dsn->place, risk);
    }
    return true;
}

bool check_source_server(SourceReport *report, Database *database, GError **error)
{
    const Dsn *dsn = report->dsn;
    g_autoptr(PGresult) facts = database_query(database, SERVER_STATE_SQL, PARAMETERS(report->slot), error);
    const int version = PQserverVersion(database->connection);

    if (facts == NULL || !trailhub_schema_inspect(database, report->slot, dsn->place, report->findings,
                                                  &report->is_schema_ours, error)) {
        return false;
    }
    source_report_set_version(report, version);
    report->state.has_schema = result_bool(facts, 0, HAS_SCHEMA);
    report->state.has_publication = result_bool(facts, 0, HAS_PUBLICATION);
    report->state.publishes_everything = result_bool(facts, 0, PUBLISHES_EVERYTHING);
    report->state.has_slot = result_bool(facts, 0, HAS_SLOT);
    check_settings(facts, dsn->place, report->findings);
    if (result_bool(facts, 0, IN_RECOVERY)) {
        check_report_standby(report, database);
    }
    check_replication(report, facts, database->latch);
    if (!publication_read_generated(database, report->slot, &report->state.generated, error) ||
        (report->is_schema_ours && !report->resets && report->system != NULL &&
         !check_server_upgrade(report, database, error))) {
        return false;
    }
    if (report->is_schema_ours && !report->resets && !report->state.server.is_pending) {
        check_slot(report, facts, database);
    }
    check_version(version, dsn->place, report->findings);
    stale_slots_find(dsn, report->source, database->latch, report->findings);
    return check_patroni(report, database, error);
}
