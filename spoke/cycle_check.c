#include "spoke/cycle_check.h"

#include "postgres/admin/database_identity.h"
#include "postgres/client/quote.h"
#include "target/postgres/state/upstreams.sql.h"
#include "target/postgres/state/upstreams_schema.sql.h"
#include "trail/receiver.h"

#include <inttypes.h>

typedef struct {
    Database *database;
    GHashTable *is_here; /* for each upstream database that was asked about */
} LoopSearch;

/* Sets `*is_same` if the upstream is the very table that the rows are to go to, or one that shares rows with it. */
static bool compare_upstream(const LoopSearch *search, const Pb__Table *table, Pb__Upstream *upstream, bool *is_same,
                             GError **error)
{
    void *known = NULL;
    const bool is_known = g_hash_table_lookup_extended(search->is_here, &upstream->database, NULL, &known);
    bool is_here = known != NULL;

    if (!is_known &&
        !database_identity_is_source(search->database, upstream->source, upstream->database, &is_here, error)) {
        return false;
    }
    g_hash_table_insert(search->is_here, &upstream->database, is_here ? upstream : NULL);
    if (!is_here) {
        return true;
    }
    g_autofree char *oid = g_strdup_printf("%u", upstream->oid);
    g_autoptr(PGresult) same = database_query(
        search->database,
        "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2 AND "
        "(c.oid = $3::oid OR $3::oid IN (SELECT pg_partition_ancestors(c.oid)) "
        "OR c.oid IN (SELECT pg_partition_ancestors($3::oid)))",
        PARAMETERS(table->schema, table->name, oid), error);
    *is_same = PQntuples(same) > 0;
    return same != NULL;
}

/* The plan's tables that are in a loop; NULL after a failure. */
static GPtrArray *find_loops(Target *target, const Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) is_here = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) looping = g_ptr_array_new();
    const LoopSearch search = {pipeline_drain(target->pipeline, error), is_here};
    bool sound = search.database != NULL;

    for (size_t i = 0; sound && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        bool is_loop = false;
        for (size_t k = 0; sound && !is_loop && k < table->n_upstreams; k++) {
            sound = compare_upstream(&search, table, table->upstreams[k], &is_loop, error);
        }
        if (is_loop) {
            g_ptr_array_add(looping, table);
        }
    }
    return sound ? g_steal_pointer(&looping) : NULL;
}

static bool refuse(const Target *target, const Pb__Table *table, GError **error)
{
    const char *feeder = table->upstreams[0]->source;
    g_autofree char *literal = quoted_literal(feeder);

    error_set(error, ERROR_PROBLEM, "%s would go round in a loop: source %s has its rows from this very table",
              table->label, target->source);
    error_hint(error, "take the table out of the file, or give it another `target:`; then: trailhub reload");
    return error_hint(error,
                      "if no spoke feeds the database of source %s from source %s any more, run in that database: "
                      "DELETE FROM trailhub.positions WHERE source = %s",
                      target->source, feeder, literal);
}

static bool check_last_cut(Target *target, Runner *runner, Connection *conn, GError **error)
{
    g_autoptr(Pb__Cut) last = trail_receive_last_cut(conn, runner_latch(runner), target->source, error);
    g_autoptr(GPtrArray) looping = last != NULL ? find_loops(target, last->plan, error) : NULL;

    if (looping == NULL) {
        return false;
    }
    runner_edit(runner)->has_loop = looping->len > 0;
    runner_publish(runner);
    return looping->len == 0 || refuse(target, looping->pdata[0], error);
}

static void leave_out(Pb__Cut *cut, Pb__Table *table)
{
    message_take_text(&table->problem, g_strdup("would go round in a loop"));
    if (table->is_in_snapshot) {
        cut->snapshot = 0;
        cut->purpose = PB__PURPOSE__LOAD;
        for (size_t i = 0; i < cut->plan->n_tables; i++) {
            cut->plan->tables[i]->is_in_snapshot = false;
        }
    }
}

static bool record_upstreams(Target *target, const Pb__Plan *plan, GError **error)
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

bool loops_check(Target *target, Runner *runner, Connection *conn, Pb__Cut *cut, GError **error)
{
    g_autoptr(GPtrArray) looping = find_loops(target, cut->plan, error);

    if (looping == NULL || (looping->len > 0 && !check_last_cut(target, runner, conn, error))) {
        return false;
    }
    for (guint i = 0; i < looping->len; i++) {
        leave_out(cut, looping->pdata[i]);
    }
    return record_upstreams(target, cut->plan, error);
}
