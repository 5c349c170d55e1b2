#include "target/postgres/state/dependency_hashes.h"

#include "plan/load_reason.h"
#include "postgres/client/quote.h"
#include "postgres/definition/column_dependencies.h"
#include "proto/message.h"
#include "target/postgres/state/dependency_hashes.sql.h"

static void add_dependency(void *context, const Pb__Dependency *dependency, const char *column G_GNUC_UNUSED)
{
    g_ptr_array_add(context, message_copy(dependency));
}

void dependency_hashes_expect(Target *target, const Pb__Plan *plan)
{
    g_ptr_array_set_size(pg_target(target)->source_dependencies, 0);
    for (size_t i = 0; i < plan->n_dependencies; i++) {
        add_dependency(pg_target(target)->source_dependencies, plan->dependencies[i], NULL);
    }
    pg_target(target)->drift_check_is_due = pg_target(target)->drift_check_is_due || plan->n_dependencies > 0;
}

/* `side` is "source" or "target". */
static bool store_hashes(Target *target, const char *side, const GPtrArray *dependencies, bool *has_changed,
                         GError **error)
{
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) attnums = array_new();
    g_autoptr(GString) hashes = array_new();

    if (dependencies->len == 0) {
        return true;
    }
    for (guint i = 0; i < dependencies->len; i++) {
        const Pb__Dependency *dependency = dependencies->pdata[i];
        array_add_number(oids, dependency->oid);
        array_add_number(attnums, dependency->attnum);
        array_add_number(hashes, dependency->hash);
    }
    g_autoptr(PGresult) changed = pg_query(
        target, DEPENDENCY_HASHES_SQL, PARAMETERS(target->source, side, oids->str, attnums->str, hashes->str), error);
    for (int row = 0; row < PQntuples(changed); row++) {
        g_autofree char *where = g_strconcat("on the ", side, NULL);
        load_reason_log(target->who, PQgetvalue(changed, row, 0), PB__LOAD_REASON__DEPENDENCY_CHANGED, where);
        *has_changed = true;
    }
    return changed != NULL;
}

bool dependency_hashes_check(Target *target, const char *labels, bool *has_changed, GError **error)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(PGresult) live =
        pg_query(target,
                 "SELECT ARRAY(SELECT relation::oid FROM trailhub.tables WHERE source = $1 AND state = 'live' "
                 "AND " HAS_LABEL_IN("$2") ")",
                 PARAMETERS(target->source, labels), error);

    return live != NULL &&
           column_dependencies_read(pg_database(target), PQgetvalue(live, 0, 0), add_dependency, own, error) &&
           store_hashes(target, "target", own, has_changed, error) &&
           store_hashes(target, "source", pg_target(target)->source_dependencies, has_changed, error);
}
