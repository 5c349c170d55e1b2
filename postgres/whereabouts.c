#include "postgres/whereabouts.h"

#include <xxhash.h>

char *slot_name(Database *database, const char *source, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, "SELECT oid FROM pg_database WHERE datname = current_database()", NULL, error);
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(source, -1), ".-", '_');
    /* Names that a slot cannot spell must not fall together. */
    g_autofree char *tag = strcmp(lower, source) != 0
                               ? g_strdup_printf("_%08x", (uint32_t)XXH3_64bits(source, strlen(source)))
                               : g_strdup("");

    return result != NULL ? g_strdup_printf("trailhub_%s%s_%s", lower, tag, PQgetvalue(result, 0, 0)) : NULL;
}

bool whereabouts_has_slot(Database *database, const char *source, bool *has_slot, GError **error)
{
    g_autofree char *name = slot_name(database, source, error);
    g_autoptr(PGresult) slot =
        name != NULL
            ? database_query(database, "SELECT FROM pg_replication_slots WHERE slot_name = $1", PARAMETERS(name), error)
            : NULL;

    *has_slot = PQntuples(slot) > 0;
    return slot != NULL;
}

bool whereabouts_is_origin(Database *database, const char *source, const Pb__Origin *origin, bool *is_origin,
                           GError **error)
{
    /* The slot comes first, since a provider may withhold pg_control_system(). */
    const bool asked = whereabouts_has_slot(database, source, is_origin, error);

    if (!*is_origin) {
        return asked;
    }
    g_autoptr(PGresult) same = database_query(
        database,
        "SELECT FROM pg_control_system(), pg_replication_slots WHERE slot_name = $1 AND database = current_database() "
        "AND (system_identifier - $2::numeric) % 18446744073709551616 = 0",
        PARAMETERS(origin->slot, origin->system), error);
    *is_origin = PQntuples(same) > 0;
    return same != NULL;
}

char *whereabouts_read(Database *database, GError **error)
{
    g_autoptr(PGresult) result = database_query(
        database,
        "SELECT concat(pg_postmaster_start_time(), ' ', oid) FROM pg_database WHERE datname = current_database()", NULL,
        error);

    return result != NULL ? result_copy(result, 0, 0) : NULL;
}
