#include "capture/common/upgrade_record.h"

#include "capture/common/upgrade_record.sql.h"
#include "capture/common/upgraded_slot.sql.h"
#include "postgres/catalog/publication.h"

enum {
    SLOTS_SURVIVE_SINCE = 17
};

bool upgrade_record_read(Database *database, const char *slot, const char *system, UpgradeRecord *record,
                         GError **error)
{
    enum {
        IS_PENDING,
        SYSTEM,
        VERSION,
        FORMER_SYSTEM,
        SLOT_XMIN,
        FIRST_XID
    };
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) row = database_query(database, UPGRADE_RECORD_SQL, PARAMETERS(slot, system), &failure);

    *record = (UpgradeRecord){0};
    if (PQntuples(row) == 1) {
        *record = (UpgradeRecord){.is_pending = result_bool(row, 0, IS_PENDING),
                                  .version = (int)result_integer(row, 0, VERSION),
                                  .follows_upgrade = !PQgetisnull(row, 0, FORMER_SYSTEM),
                                  .slot_xmin = (uint32_t)result_integer(row, 0, SLOT_XMIN),
                                  .first_xid = result_integer(row, 0, FIRST_XID)};
        g_strlcpy(record->system, PQgetvalue(row, 0, SYSTEM), sizeof record->system);
        g_strlcpy(record->former_system, PQgetvalue(row, 0, FORMER_SYSTEM), sizeof record->former_system);
    }
    /* Without the record, an upgraded server is refused as any other server is. */
    return row != NULL || database_failed_with(database, UNDEFINED_TABLE) ||
           database_failed_with(database, INSUFFICIENT_PRIVILEGE) || error_pass(error, &failure);
}

bool upgrade_record_check_slot(const UpgradeRecord *record, Database *database, const char *slot, KeptSlot *kept,
                               GError **error)
{
    *kept = (KeptSlot){0};
    /* Somebody else has then made any slot of that name. */
    if (record->version != 0 && record->version < SLOTS_SURVIVE_SINCE) {
        return true;
    }
    g_autoptr(PGresult) row = database_query(database, UPGRADED_SLOT_SQL, PARAMETERS(slot), error);
    *kept =
        PQntuples(row) == 1 ? (KeptSlot){(uint32_t)result_integer(row, 0, 0), result_lsn(row, 0, 1)} : (KeptSlot){0};
    return row != NULL;
}

bool upgrade_record_report(const UpgradeRecord *record, Database *database, const char *source, const char *slot,
                           GError **error)
{
    g_autofree char *from = record->version != 0 ? g_strdup_printf(" from %d", record->version) : g_strdup("");
    GeneratedColumns generated = GENERATED_NOT_LOGGED;

    if (!publication_read_generated(database, slot, &generated, error)) {
        return false;
    }
    error_set(error, ERROR_PROBLEM,
              "the source was upgraded%s to PostgreSQL %d with pg_upgrade, and is not replicated "
              "until it is prepared again%s",
              from, PQserverVersion(database->connection) / 10000,
              generated == GENERATED_NOT_PUBLISHED
                  ? "; until then, updates fail on each table with a generated column and REPLICA IDENTITY FULL"
                  : "");
    return error_hint(error, "trailhub prepare %s", source);
}
