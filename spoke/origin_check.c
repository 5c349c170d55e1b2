#include "spoke/origin_check.h"

#include "postgres/admin/database_identity.h"
#include "target/hints.h"
#include "trail/receiver.h"

#include <inttypes.h>

static bool check_apart(Target *target, const Pb__Cut *cut, GError **error)
{
    bool is_source = false;

    if (pipeline_drain(target->pipeline, error) == NULL ||
        !database_identity_is_source(target->database, target->source, cut->database, &is_source, error)) {
        return false;
    }
    if (is_source) {
        error_set(error, ERROR_PROBLEM, "the target is the database of source %s: it has that source's slot",
                  target->source);
        return error_hint(error, OWN_DATABASE_HINT);
    }
    return true;
}

bool provenance_check_early(Target *target, Connection *conn, Latch *latch, GError **error)
{
    bool has_slot = false;
    const bool asked = database_identity_has_slot(target->database, target->source, &has_slot, error);

    if (!has_slot) {
        return asked;
    }
    g_autoptr(Pb__Cut) cut = trail_receive_last_cut(conn, latch, target->source, error);
    return cut != NULL && check_apart(target, cut, error);
}

bool provenance_check(Target *target, uint64_t hub, const Pb__Cut *cut, GError **error)
{
    if (!check_apart(target, cut, error)) {
        return false;
    }
    g_autofree char *own_hub = g_strdup_printf("%016" PRIx64, hub);
    g_autofree char *origin = g_strdup_printf("%016" PRIx64, cut->database);
    /* The lock has the second of two that start together see the first one's record. */
    g_autoptr(PGresult) rival =
        pg_query(target,
                 "WITH record AS (SELECT hub, origin FROM trailhub.positions WHERE source = $1 FOR UPDATE), "
                 "claim AS (UPDATE trailhub.positions SET hub = $2, origin = $3 FROM record WHERE source = $1 "
                 "AND (record.hub IS NULL OR (record.hub = $2) <> (record.origin = $3))) "
                 "SELECT FROM record WHERE hub <> $2 AND origin <> $3",
                 PARAMETERS(target->source, own_hub, origin), error);

    if (PQntuples(rival) == 0) {
        return rival != NULL;
    }
    error_set(error, ERROR_PROBLEM,
              "the target is fed by another hub's source that is also named %s, and a table has one source",
              target->source);
    return error_hint(error,
                      "rename one of the sources; if this one replaces the other, have its tables copied again, on "
                      "the target: DELETE FROM trailhub.positions WHERE source = '%s'",
                      target->source);
}
