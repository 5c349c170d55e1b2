#include "postgres/admin/database_identity.h"

#include <xxhash.h>

char *slot_name(Database *database, const char *source, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, "SELECT oid FROM pg_database WHERE datname = current_database()", NULL, error);
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(source, -1), ".-", '_');
    /* Two names that differ only in characters which a slot cannot have must not get the same slot. */
    g_autofree char *tag = strcmp(lower, source) != 0
                               ? g_strdup_printf("_%08x", (uint32_t)XXH3_64bits(source, strlen(source)))
                               : g_strdup("");

    return result != NULL ? g_strdup_printf("trailhub_%s%s_%s", lower, tag, PQgetvalue(result, 0, 0)) : NULL;
}

bool database_identity_has_slot(Database *database, const char *source, bool *has_slot, GError **error)
{
    g_autofree char *name = slot_name(database, source, error);
    return result_has_rows(
        name != NULL
            ? database_query(database, "SELECT FROM pg_replication_slots WHERE slot_name = $1", PARAMETERS(name), error)
            : NULL,
        has_slot);
}

/* Targets store this hash, so its input must not change between releases. */
uint64_t database_identity_hash(const char *system, const char *slot)
{
    g_autofree char *text = g_strconcat(system, " ", slot, NULL);
    return XXH3_64bits(text, strlen(text));
}

bool database_identity_is_source(Database *database, const char *source, uint64_t hash, bool *is_source, GError **error)
{
    /* The slot is checked first, because a managed service may deny pg_control_system(). */
    const bool asked = database_identity_has_slot(database, source, is_source, error);

    if (!*is_source) {
        return asked;
    }
    g_autofree char *slot = slot_name(database, source, error);
    g_autoptr(PGresult) control =
        slot != NULL ? database_query(database, "SELECT system_identifier FROM pg_control_system()", NULL, error)
                     : NULL;
    /* IDENTIFY_SYSTEM prints it without a sign. */
    g_autofree char *system =
        control != NULL ? g_strdup_printf("%" G_GUINT64_FORMAT, (uint64_t)result_integer(control, 0, 0)) : NULL;
    *is_source = system != NULL && database_identity_hash(system, slot) == hash;
    return system != NULL;
}

char *database_identity_read(Database *database, GError **error)
{
    g_autoptr(PGresult) result = database_query(
        database,
        "SELECT concat(pg_postmaster_start_time(), ' ', oid) FROM pg_database WHERE datname = current_database()", NULL,
        error);

    return result != NULL ? result_copy(result, 0, 0) : NULL;
}
