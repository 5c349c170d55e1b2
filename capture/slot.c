#include "capture/slot.h"

#include "capture/writers.sql.h"

char *slot_name(Database *database, const char *source, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, "SELECT oid FROM pg_database WHERE datname = current_database()", NULL, error);
    g_autofree char *lower = g_ascii_strdown(source, -1);

    return result == NULL ? NULL
                          : g_strdup_printf("trailhub_%s_%s", g_strdelimit(lower, ".-", '_'), PQgetvalue(result, 0, 0));
}

bool slot_read(Database *database, const char *slot, SlotState *state, GError **error)
{
    g_autoptr(PGresult) result = database_query(
        database, "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1", PARAMETERS(slot), error);

    if (result == NULL || PQntuples(result) == 0) {
        return result != NULL && error_set(error, ERROR_RETRY, "the slot %s has just been dropped", slot);
    }
    /* Without this record, which someone may have removed, a spoke merely cannot take its rows on trust. */
    g_autoptr(PGresult) made =
        database_query(database, "SELECT lsn FROM trailhub.prepared_slots WHERE slot = $1", PARAMETERS(slot), NULL);
    state->confirmed_lsn = result_lsn(result, 0, 0);
    state->is_as_prepared = PQntuples(made) == 1 && result_lsn(made, 0, 0) == state->confirmed_lsn;
    return true;
}

bool slot_hint_restart(const CaptureSite *site, const char *slot, GError **error)
{
    return error_hint(error,
                      "to start afresh, which reloads every spoke: stop this capture, remove %s, drop the slot %s if "
                      "it exists, and run trailhub prepare",
                      site->directory, slot);
}

bool slot_find_writers(Database *database, char **transactions, char **description, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, WRITERS_SQL, PARAMETERS(*transactions != NULL ? *transactions : "{}"), error);

    g_clear_pointer(transactions, g_free);
    if (result != NULL && !PQgetisnull(result, 0, 0)) {
        *transactions = result_copy(result, 0, 0);
        *description = g_strdup_printf("an open transaction on the source (%s)", PQgetvalue(result, 0, 1));
    }
    return result != NULL;
}
