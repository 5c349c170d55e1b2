#include "target/postgres/state/origin.h"

#include "postgres/admin/database_identity.h"
#include "postgres/client/quote.h"
#include "target/postgres/state/upstreams.sql.h"
#include "target/postgres/state/upstreams_schema.sql.h"
#include "target/state_errors.h"

#include <inttypes.h>

static bool is_a_source(Target *target, bool *answer, GError **error)
{
    return database_identity_has_slot(pg_database(target), target->source, answer, error);
}

static bool is_source_of(Target *target, const Pb__Cut *cut, bool *answer, GError **error)
{
    Database *database = pg_wait(target, error);

    return database != NULL && database_identity_is_source(database, target->source, cut->database, answer, error);
}

static bool set_origin(Target *target, uint64_t hub, const Pb__Cut *cut, GError **error)
{
    g_autofree char *own_hub = g_strdup_printf("%016" PRIx64, hub);
    g_autofree char *origin = g_strdup_printf("%016" PRIx64, cut->database);
    /* If two spokes start together, FOR UPDATE makes the second see what the first has stored. */
    g_autoptr(PGresult) other_origin =
        pg_query(target,
                 "WITH record AS (SELECT hub, origin FROM trailhub.positions WHERE source = $1 FOR UPDATE), "
                 "claim AS (UPDATE trailhub.positions SET hub = $2, origin = $3 FROM record WHERE source = $1 "
                 "AND (record.hub IS NULL OR (record.hub = $2) <> (record.origin = $3))) "
                 "SELECT FROM record WHERE hub <> $2 AND origin <> $3",
                 PARAMETERS(target->source, own_hub, origin), error);

    if (PQntuples(other_origin) == 0) {
        return other_origin != NULL;
    }
    return state_error_other_origin(target, error);
}

/* Sets `*is_same` if the upstream is the table that the rows would go to, or one of its partitions or parents.
 * `is_local` caches whether an upstream's database is this one. */
static bool compare_upstream(Database *database, GHashTable *is_local, const Pb__Table *table, Pb__Upstream *upstream,
                             bool *is_same, GError **error)
{
    void *known = NULL;
    const bool is_known = g_hash_table_lookup_extended(is_local, &upstream->database, NULL, &known);
    bool is_here = known != NULL;

    if (!is_known && !database_identity_is_source(database, upstream->source, upstream->database, &is_here, error)) {
        return false;
    }
    g_hash_table_insert(is_local, &upstream->database, is_here ? upstream : NULL);
    if (!is_here) {
        return true;
    }
    return result_has_rows(database_query(database,
                                          "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE "
                                          "nspname = $1 AND relname = $2 AND "
                                          "(c.oid = $3::oid OR $3::oid IN (SELECT pg_partition_ancestors(c.oid)) "
                                          "OR c.oid IN (SELECT pg_partition_ancestors($3::oid)))",
                                          PARAMETERS(table->schema, table->name, bigint(upstream->oid).text), error),
                           is_same);
}

static GPtrArray *find_cycles(Target *target, const Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) is_local = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) cyclic = g_ptr_array_new();
    Database *database = pg_wait(target, error);
    bool ok = database != NULL;

    for (size_t i = 0; ok && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        bool is_cycle = false;
        for (size_t k = 0; ok && !is_cycle && k < table->n_upstreams; k++) {
            ok = compare_upstream(database, is_local, table, table->upstreams[k], &is_cycle, error);
        }
        if (is_cycle) {
            g_ptr_array_add(cyclic, table);
        }
    }
    return ok ? g_steal_pointer(&cyclic) : NULL;
}

static bool set_upstreams(Target *target, const Pb__Plan *plan, GError **error)
{
    g_autoptr(PGresult) present =
        pg_query(target, "SELECT WHERE to_regclass('trailhub.upstreams') IS NOT NULL", NULL, error);
    g_autoptr(GString) tables = array_new();
    g_autoptr(GString) sources = array_new();
    g_autoptr(GString) origins = array_new();
    g_autoptr(GString) oids = array_new();

    for (size_t i = 0; i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        for (size_t k = 0; table->problem[0] == '\0' && k < table->n_upstreams; k++) {
            g_autofree char *origin = g_strdup_printf("%016" PRIx64, table->upstreams[k]->database);
            array_add_number(tables, table->oid);
            array_add(sources, table->upstreams[k]->source);
            array_add(origins, origin);
            array_add_number(oids, table->upstreams[k]->oid);
        }
    }
    if (PQntuples(present) == 0 && (present == NULL || array_is_empty(tables))) {
        return present != NULL;
    }
    return (PQntuples(present) > 0 || pg_execute(target, UPSTREAMS_SCHEMA_SQL, NULL, error)) &&
           pg_execute(target, UPSTREAMS_SQL,
                      PARAMETERS(target->source, tables->str, sources->str, origins->str, oids->str), error);
}

const OriginDriver POSTGRES_ORIGIN = {
    .is_a_source = is_a_source,
    .is_source_of = is_source_of,
    .set_origin = set_origin,
    .find_cycles = find_cycles,
    .set_upstreams = set_upstreams,
};
