#include "spoke/provenance.h"

#include "postgres/whereabouts.h"
#include "spoke/hints.h"
#include "trail/receiver.h"

#include <inttypes.h>

/* Sets `*is_loop` if the rows came from the very table that they are to go to, or from one that shares rows with it. */
static bool find_loop(Database *database, const Pb__Table *table, bool *is_loop, GError **error)
{
    g_autofree char *oid = g_strdup_printf("%u", table->upstream->oid);
    g_autoptr(PGresult) same = database_query(
        database,
        "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2 AND "
        "(c.oid = $3::oid OR $3::oid IN (SELECT pg_partition_ancestors(c.oid)) "
        "OR c.oid IN (SELECT pg_partition_ancestors($3::oid)))",
        PARAMETERS(table->schema, table->name, oid), error);

    *is_loop = PQntuples(same) > 0;
    return same != NULL;
}

static bool check_no_loop(Ledger *ledger, const Pb__Plan *plan, GError **error)
{
    const Pb__Upstream *asked = NULL;
    bool is_here = false;

    for (size_t i = 0; i < plan->n_tables; i++) {
        const Pb__Table *table = plan->tables[i];
        const Pb__Upstream *upstream = table->upstream;
        bool is_loop = false;

        if (upstream == NULL) {
            continue;
        }
        if ((asked == NULL || asked->database != upstream->database) &&
            !whereabouts_is_source(ledger->database, upstream->source, upstream->database, &is_here, error)) {
            return false;
        }
        asked = upstream;
        if (is_here && !find_loop(ledger->database, table, &is_loop, error)) {
            return false;
        }
        if (is_loop) {
            error_set(error, ERROR_PROBLEM, "%s would go round in a loop: source %s has its rows from this very table",
                      table->label, ledger->source);
            return error_hint(error,
                              "take this spoke out of the file; or give the table another `target:`, and run: "
                              "trailhub reload; trailhub prepare --reset %s",
                              ledger->source);
        }
    }
    return true;
}

static bool check_apart(Ledger *ledger, const Pb__Cut *cut, GError **error)
{
    bool is_source = false;

    if (pipeline_drain(ledger->pipeline, error) == NULL ||
        !whereabouts_is_source(ledger->database, ledger->source, cut->database, &is_source, error)) {
        return false;
    }
    if (is_source) {
        error_set(error, ERROR_PROBLEM, "the target is the database of source %s: it has that source's slot",
                  ledger->source);
        return error_hint(error, OWN_DATABASE_HINT);
    }
    return check_no_loop(ledger, cut->plan, error);
}

static Pb__Cut *await_cut(const Ledger *ledger, Link *link, Latch *latch, GError **error)
{
    g_autoptr(TrailReceiver) receiver = trail_receiver_open(link, latch, ledger->source, &(Position){0});
    const Block *block = NULL;

    while (trail_receiver_next(receiver, WAIT_FOREVER, &block, error)) {
        if (block->head.describes) {
            return block_cut(block, error);
        }
    }
    return NULL;
}

bool provenance_check_early(Ledger *ledger, Link *link, Latch *latch, GError **error)
{
    bool has_slot = false;
    const bool asked = whereabouts_has_slot(ledger->database, ledger->source, &has_slot, error);

    if (!has_slot) {
        return asked;
    }
    g_autoptr(Pb__Cut) cut = await_cut(ledger, link, latch, error);
    return cut != NULL && check_apart(ledger, cut, error);
}

bool provenance_check(Ledger *ledger, uint64_t hub, const Pb__Cut *cut, GError **error)
{
    if (!check_apart(ledger, cut, error)) {
        return false;
    }
    g_autofree char *own_hub = g_strdup_printf("%016" PRIx64, hub);
    g_autofree char *origin = g_strdup_printf("%016" PRIx64, cut->database);
    /* The lock has the second of two that start together see the first one's record. */
    g_autoptr(PGresult) rival =
        ledger_query(ledger,
                     "WITH record AS (SELECT hub, origin FROM trailhub.positions WHERE source = $1 FOR UPDATE), "
                     "claim AS (UPDATE trailhub.positions SET hub = $2, origin = $3 FROM record WHERE source = $1 "
                     "AND (record.hub IS NULL OR (record.hub = $2) <> (record.origin = $3))) "
                     "SELECT FROM record WHERE hub <> $2 AND origin <> $3",
                     PARAMETERS(ledger->source, own_hub, origin), error);

    if (PQntuples(rival) == 0) {
        return rival != NULL;
    }
    error_set(error, ERROR_PROBLEM,
              "the target is fed by another hub's source that is also named %s, and a table has one source",
              ledger->source);
    return error_hint(error,
                      "rename one of the sources; if this one replaces the other, have its tables copied again, on "
                      "the target: DELETE FROM trailhub.positions WHERE source = '%s'",
                      ledger->source);
}
