#include "capture/common/slot.h"

#include "base/text.h"
#include "capture/common/open_writers.sql.h"
#include "capture/common/patroni.h"
#include "postgres/admin/trailhub_schema.h"
#include "proto/position.h"

enum {
    RELEASE_TRIES = 1000,
    RELEASE_POLL_MS = 2
};

bool slot_check(const ReplicationSlot *slot, Database *database, uint64_t lsn, SlotState *state, GError **error)
{
    enum {
        CONFIRMED,
        RESTART,
        SERVER,
        NOW,
        IS_ACTIVE,
        IS_LOST
    };
    /* No parameter, since a replication connection takes none. The name has only letters, digits and underscores. */
    g_autofree char *sql = g_strdup_printf("SELECT confirmed_flush_lsn, restart_lsn, pg_current_wal_flush_lsn(), "
                                           "(extract(epoch FROM now()) * 1000000)::int8, active, "
                                           "wal_status = 'lost' FROM pg_replication_slots WHERE slot_name = '%s'",
                                           slot->name);
    g_autoptr(PGresult) row = database_query(database, sql, NULL, error);

    if (row == NULL) {
        return false;
    }
    if (PQntuples(row) == 0 && lsn == 0) {
        error_set(error, ERROR_PROBLEM, "the source is not prepared: it has no slot %s", slot->name);
        return error_hint(error, "trailhub prepare");
    }
    if (PQntuples(row) == 0 || result_bool(row, 0, IS_LOST)) {
        return slot_report_loss(database, slot->capture->name, slot->name, PQntuples(row) > 0, error);
    }
    *state = (SlotState){result_lsn(row, 0, CONFIRMED), result_lsn(row, 0, RESTART), result_lsn(row, 0, SERVER),
                         result_integer(row, 0, NOW), result_bool(row, 0, IS_ACTIVE)};
    if (lsn != 0 && state->confirmed_lsn > lsn) {
        error_set(error, ERROR_PROBLEM,
                  "the slot is at " LSN_FORMAT " and the trail at " LSN_FORMAT ": the changes between them are lost",
                  LSN_ARGUMENTS(state->confirmed_lsn), LSN_ARGUMENTS(lsn));
        return slot_hint_reset(slot->capture->name, error);
    }
    return true;
}

bool slot_await_release(const ReplicationSlot *slot, Database *database, uint64_t lsn, SlotState *state, GError **error)
{
    for (unsigned tries = 0; slot_check(slot, database, lsn, state, error); tries++) {
        if (!state->is_active) {
            return true;
        }
        if (tries == RELEASE_TRIES) {
            return error_set(error, ERROR_RETRY, "another process is reading the slot %s", slot->name);
        }
        if (!latch_sleep(database->latch, RELEASE_POLL_MS, error)) {
            return false;
        }
    }
    return false;
}

bool slot_advance(const ReplicationSlot *slot, Database *database, uint64_t lsn, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT FROM pg_replication_slot_advance('%s', '" LSN_FORMAT "')",
                                           slot->name, LSN_ARGUMENTS(lsn));

    return database_execute(database, sql, NULL, error);
}

bool slot_find_writers(Database *database, char **transactions, char **description, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, OPEN_WRITERS_SQL, PARAMETERS(*transactions != NULL ? *transactions : "{}"), error);

    g_clear_pointer(transactions, g_free);
    if (result != NULL && !PQgetisnull(result, 0, 0)) {
        *transactions = result_copy(result, 0, 0);
        *description = g_strdup_printf("an open transaction on the source (%s)", PQgetvalue(result, 0, 1));
    }
    return result != NULL;
}

bool slot_read_record(const char *name, Database *database, SlotRecord *record, GError **error)
{
    if (!trailhub_schema_check(database, name, error)) {
        return false;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) row = database_query(
        database,
        "SELECT lsn, (extract(epoch FROM reset_at) * 1000000)::int8 FROM trailhub.prepared_slots WHERE slot = $1",
        PARAMETERS(name), &failure);

    *record = PQntuples(row) == 1 ? (SlotRecord){result_lsn(row, 0, 0), result_integer(row, 0, 1)} : (SlotRecord){0};
    if (row != NULL || database_failed_with(database, UNDEFINED_TABLE)) {
        return true;
    }
    error_pass(error, &failure);
    database_hint_grant(database, "USAGE ON SCHEMA trailhub", error);
    return database_hint_grant(database, "SELECT ON ALL TABLES IN SCHEMA trailhub", error);
}

bool slot_hint_reset(const char *source, GError **error)
{
    return error_hint(error, RESET_HINT, source);
}

bool slot_report_loss(Database *database, const char *source, const char *name, bool is_invalid, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the slot %s has been %s, so changes are lost", name,
              is_invalid ? "invalidated" : "dropped");
    if (!is_invalid) {
        patroni_hint_loss(database, name, error);
    }
    return slot_hint_reset(source, error);
}
