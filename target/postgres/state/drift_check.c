#include "target/postgres/state/drift_check.h"

#include "plan/load_reason.h"
#include "postgres/catalog/type_layouts.h"
#include "postgres/client/quote.h"
#include "postgres/definition/column_dependencies.h"
#include "proto/message.h"
#include "target/postgres/state/dependency_hashes.sql.h"
#include "target/postgres/state/restore_guard.h"

enum {
    LABEL,
    TYPE_OID,
    TYPE,
    RECORDED
};

static void add_dependency(void *context, const Pb__Dependency *dependency, const char *column G_GNUC_UNUSED)
{
    g_ptr_array_add(context, message_copy(dependency));
}

void drift_check_expect_dependencies(Target *target, const Pb__Plan *plan)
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

/* If something that a generated or money column depends on has changed, its rows may have been computed in two
 * different ways. */
static bool check_dependencies(Target *target, const char *labels, bool *has_changed, GError **error)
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

/* After a composite type is altered on the target, it still accepts the source's text, but puts the values into other
 * attributes. Its layout is compared with the stored one, and not with the source's, which may have narrower
 * attributes. */
static bool check_layout(Target *target, const PGresult *types, int row, const char *layout, bool *has_changed,
                         GError **error)
{
    const char *label = PQgetvalue(types, row, LABEL);
    const char *type = PQgetvalue(types, row, TYPE);

    if (PQgetisnull(types, row, RECORDED)) {
        return layout == NULL ||
               pg_execute(target,
                          "UPDATE trailhub.tables SET layouts = layouts || jsonb_build_object($2::text, $3::text) "
                          "WHERE label = $1",
                          PARAMETERS(label, type, layout), error);
    }
    if (g_strcmp0(layout, PQgetvalue(types, row, RECORDED)) == 0) {
        return true;
    }
    load_reason_log(target->who, label, PB__LOAD_REASON__TARGET_TYPE_ALTERED, type);
    *has_changed = true;
    /* The column hash is cleared, so that a repair cannot replace the load. */
    return pg_execute(target, "UPDATE trailhub.tables SET state = 'awaiting', shape = 0 WHERE label = $1",
                      PARAMETERS(label), error);
}

static bool check_live_tables(Target *target, const char *labels, bool *has_changed, GError **error)
{
    g_autoptr(PGresult) types =
        pg_query(target,
                 "SELECT DISTINCT label, atttypid, atttypid::regtype::text, layouts ->> atttypid::regtype::text "
                 "FROM trailhub.tables JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND atttypid >= 16384 "
                 "WHERE source = $1 AND state = 'live' AND " HAS_LABEL_IN("$2"),
                 PARAMETERS(target->source, labels), error);
    g_autoptr(GArray) oids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (types == NULL) {
        return database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
    }
    for (int row = 0; row < PQntuples(types); row++) {
        const uint32_t oid = (uint32_t)result_integer(types, row, TYPE_OID);
        g_array_append_val(oids, oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(pg_database(target), oids, error);
    bool ok = layouts != NULL;
    for (int row = 0; ok && row < PQntuples(types); row++) {
        const char *layout = g_hash_table_lookup(layouts, GUINT_TO_POINTER(g_array_index(oids, uint32_t, row)));
        ok = check_layout(target, types, row, layout, has_changed, error);
    }
    return ok && restore_guard_check(target, labels, has_changed, error) &&
           check_dependencies(target, labels, has_changed, error);
}

bool drift_check(Target *target, bool *has_changed, GError **error)
{
    PgTarget *pg = pg_target(target);
    g_autoptr(GString) labels = array_new();
    GHashTableIter each;

    if (!pg->drift_check_is_due && g_hash_table_size(pg->labels_to_check) == 0) {
        return true;
    }
    g_hash_table_iter_init(&each, pg->labels_to_check);
    for (void *label = NULL; !pg->drift_check_is_due && g_hash_table_iter_next(&each, &label, NULL);) {
        array_add(labels, label);
    }
    pg->drift_check_is_due = false;
    g_hash_table_remove_all(pg->labels_to_check);
    return check_live_tables(target, labels->str, has_changed, error);
}
