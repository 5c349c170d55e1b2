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

bool whereabouts_is_source(Database *database, const char *source, bool *is_source, GError **error)
{
    g_autofree char *name = slot_name(database, source, error);
    g_autoptr(PGresult) slot =
        name != NULL
            ? database_query(database, "SELECT FROM pg_replication_slots WHERE slot_name = $1", PARAMETERS(name), error)
            : NULL;

    *is_source = PQntuples(slot) > 0;
    return slot != NULL;
}

char *whereabouts_read(Database *database, GError **error)
{
    g_autoptr(PGresult) result = database_query(
        database,
        "SELECT concat(pg_postmaster_start_time(), ' ', oid) FROM pg_database WHERE datname = current_database()", NULL,
        error);

    return result != NULL ? result_copy(result, 0, 0) : NULL;
}
