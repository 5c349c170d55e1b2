#include "capture/common/patroni.h"

#include "capture/common/patroni_slots.sql.h"
#include "capture/common/patroni_state.sql.h"

#define IGNORE_SLOT_HINT "run `patronictl edit-config`, and add `{name: %s}` to the list ignore_slots"

/* Leaves `*verdict` as it is if the server has no such file, or one that is not JSON. */
static bool read_configuration(Database *database, const char *slot, PatroniVerdict if_unnamed, PatroniVerdict *verdict,
                               GError **error)
{
    /* No parameter, since a replication connection takes none. The name has only letters, digits and underscores. */
    g_autofree char *sql = g_strdup_printf(PATRONI_SLOTS_SQL, slot);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) is_named = database_query(database, sql, NULL, &failure);

    if (PQntuples(is_named) == 1) {
        *verdict = result_bool(is_named, 0, 0) ? PATRONI_KEEPS_SLOT : if_unnamed;
    }
    return !error_is(failure, ERROR_RETRY) || error_pass(error, &failure);
}

bool patroni_check(Database *database, const char *slot, PatroniVerdict *verdict, GError **error)
{
    enum {
        HAS_SESSION,
        MAY_READ_FILES,
        HAS_FAILOVER_SLOTS
    };
    g_autoptr(PGresult) state = database_query(database, PATRONI_STATE_SQL, NULL, error);

    if (state == NULL) {
        return false;
    }
    const bool has_session = result_bool(state, 0, HAS_SESSION);
    /* Patroni 4.1 and later keep a failover slot. And without a session, the file may have come with a backup. */
    const bool is_certain = has_session && !result_bool(state, 0, HAS_FAILOVER_SLOTS);

    *verdict = has_session ? PATRONI_MAY_DROP_SLOT : PATRONI_KEEPS_SLOT;
    return !result_bool(state, 0, MAY_READ_FILES) ||
           read_configuration(database, slot, is_certain ? PATRONI_DROPS_SLOT : PATRONI_MAY_DROP_SLOT, verdict, error);
}

void patroni_describe(PatroniVerdict verdict, const char *slot, GError **error)
{
    if (verdict == PATRONI_DROPS_SLOT) {
        error_set(error, ERROR_PROBLEM,
                  "Patroni drops the slot %s when it finds it unused, because that slot is not in ignore_slots", slot);
        error_hint(error, IGNORE_SLOT_HINT, slot);
    } else {
        error_set(error, ERROR_PROBLEM,
                  "the server appears to run under Patroni, which may drop the slot %s unless it is in ignore_slots",
                  slot);
        error_hint(error, "if `patronictl show-config` does not list it, " IGNORE_SLOT_HINT, slot);
    }
}

void patroni_hint_loss(Database *database, const char *slot, GError **error)
{
    PatroniVerdict verdict = PATRONI_KEEPS_SLOT;

    if (patroni_check(database, slot, &verdict, NULL) && verdict != PATRONI_KEEPS_SLOT) {
        error_hint(error, "Patroni drops slots that it does not know: first " IGNORE_SLOT_HINT, slot);
    }
}
