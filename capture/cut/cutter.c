#include "capture/cut/cutter.h"

#include "base/log.h"
#include "capture/ddl/catalog_probe.h"
#include "capture/plan/computed_values.h"
#include "capture/plan/table_hashes.h"
#include "plan/capture_config.h"
#include "plan/partial_cut.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"

#define BEGIN_BRIEFLY "BEGIN; SET LOCAL lock_timeout = 500"

/* Takes over the plan. NULL changes nothing. */
static void set_plan(Cutter *cutter, Pb__Plan *plan)
{
    if (plan == NULL) {
        return;
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        table_forget_change(plan->tables[i]);
    }
    message_free(cutter->plan);
    cutter->plan = plan;
}

Cutter *cutter_new(const CutterContext *context, const Pb__Spec *spec)
{
    const Pb__Cut *last = current_plan_cut(context->current_plan);
    Cutter *cutter = g_memdup2(&(Cutter){*context, .first_spec = message_copy(spec)}, sizeof(Cutter));

    cutter_update_plan(cutter);
    if (last != NULL && last->origin->timeline != context->origin->timeline) {
        log_info(context->capture->who, "continues on the source's timeline %u", context->origin->timeline);
        /* This cannot fail: the plan is the same, so the source is not asked. */
        cutter_queue(cutter, cutter_make_cut(cutter, message_copy(cutter->plan), NULL), 0, 0);
    }
    return cutter;
}

void cutter_free(Cutter *cutter)
{
    message_free(cutter->plan);
    message_free(cutter->first_spec);
    g_free(cutter);
}

const Pb__Spec *cutter_spec(const Cutter *cutter)
{
    return cutter->plan != NULL && cutter->plan->spec != NULL ? cutter->plan->spec : cutter->first_spec;
}

void cutter_update_plan(Cutter *cutter)
{
    set_plan(cutter, current_plan_copy(cutter->context.current_plan, cutter->cuts_queued));
}

static void log_new_problems(const Cutter *cutter, const Pb__Plan *plan)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; cutter->plan != NULL && i < cutter->plan->n_tables; i++) {
        g_hash_table_add(known, cutter->plan->tables[i]->problem);
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        char *problem = plan->tables[i]->problem;
        if (problem[0] != '\0' && !g_hash_table_contains(known, problem)) {
            log_error(cutter->context.capture->who, "leaves a table out", &(GError){.message = problem});
        }
    }
}

/* Lists the tables of `before` that were under a wildcard, and that the source no longer has. */
static bool find_dropped(Database *database, const Pb__Plan *before, Pb__Cut *cut, GError **error)
{
    g_autoptr(GHashTable) present = tables_by_oid(cut->plan);
    g_autoptr(GString) oids = array_new();

    for (size_t i = 0; before != NULL && before->spec != NULL && i < before->n_tables; i++) {
        const Pb__Table *table = before->tables[i];
        const Pb__TableSpec *entry = !g_hash_table_contains(present, GUINT_TO_POINTER(table->oid))
                                         ? spec_entry(before->spec, table->schema, table->name)
                                         : NULL;
        if (table->oid != 0 && entry != NULL && entry->name[0] == '\0') {
            array_add_number(oids, table->oid);
        }
    }
    if (array_is_empty(oids)) {
        return true;
    }
    g_autoptr(PGresult) gone = database_query(database, "SELECT unnest($1::oid[]) EXCEPT SELECT oid FROM pg_class",
                                              PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(gone); row++) {
        MESSAGE_APPEND(cut, dropped, (uint32_t)result_integer(gone, row, 0));
    }
    return gone != NULL;
}

/* A definition is read by name, and later than the plan. After DDL in between, it could belong to another table.
 * The table then gets none, and the next poll tries again. */
static bool add_definition(Database *database, Pb__Table *table, const char *begin, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Pb__TableDefinition) definition = NULL;
    int64_t before = 0;
    int64_t after = 0;

    if (database_execute(database, begin, NULL, &failure) &&
        catalog_probe_read_version(database, table, &before, &failure) && before != 0 &&
        (definition = definition_read(database, table, &failure)) != NULL &&
        catalog_probe_read_version(database, table, &after, &failure) && after == before) {
        table->change->definition = g_steal_pointer(&definition);
    }
    return failure == NULL ? database_execute(database, "COMMIT", NULL, error)
                           : database_recover(database, &failure, error);
}

/* Spokes alter a table in place if only its indexes, defaults, NOT NULLs or enum labels differ. Without the event
 * trigger, that is also so once the stream has changed its columns, which it does before it places the cut. */
static bool add_changed_definitions(Database *database, const Pb__Plan *before, Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) earlier = tables_by_oid(before);
    bool ok = true;

    for (size_t i = 0; ok && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        const Pb__Table *former = g_hash_table_lookup(earlier, GUINT_TO_POINTER(table->oid));
        if (former != NULL &&
            (table_differs_only_in_structure(table, former) ||
             (plan->log_oid == 0 && table->column_hash != former->column_hash && table->problem[0] == '\0'))) {
            ok = add_definition(database, table, BEGIN_BRIEFLY, error);
        }
    }
    return ok;
}

/* At the first cut, `load: none` takes tables as they are, and must check those with generated columns or money. If a
 * spoke has that setting, this waits for each table's lock, and holds no other lock meanwhile. Otherwise a locked table
 * must not delay the rest, and the cut just does not allow that setting. */
static bool add_first_definitions(Database *database, Pb__Cut *cut, GError **error)
{
    const Pb__Plan *plan = cut->plan;
    bool ok = true;

    for (size_t i = 0; ok && cut->follows_prepare && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];

        if (table->problem[0] == '\0' && computed_values_concern(plan, table)) {
            ok = add_definition(database, table, plan->spec->adopts_tables ? "BEGIN" : BEGIN_BRIEFLY, error);
            cut->follows_prepare = plan->spec->adopts_tables || table->change->definition != NULL;
        }
    }
    return ok;
}

Pb__Cut *cutter_make_cut(Cutter *cutter, Pb__Plan *plan, GError **error)
{
    const CutterContext *context = &cutter->context;
    g_autoptr(Pb__Cut) cut = MESSAGE_NEW(cut);

    log_new_problems(cutter, plan);
    cut->plan = plan;
    cut->origin = message_copy(context->origin);
    cut->database = database_identity_hash(cut->origin->system, context->slot->name);
    cut->follows_prepare = cutter->plan == NULL && context->slot_is_as_prepared;
    if (!find_dropped(context->database, cutter->plan, cut, error) ||
        !add_first_definitions(context->database, cut, error)) {
        return NULL;
    }
    set_plan(cutter, message_copy(plan));
    return g_steal_pointer(&cut);
}

void cutter_queue(Cutter *cutter, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn)
{
    cutter->cuts_queued++;
    cut_queue_add(cutter->context.cut_queue, cut, lsn, read_lsn);
}

bool cutter_commit_message(const Cutter *cutter, GError **error)
{
    return database_execute(cutter->context.database, "SELECT pg_logical_emit_message(true, 'trailhub', '')", NULL,
                            error);
}

bool cutter_read_flush_lsn(const Cutter *cutter, uint64_t *lsn, GError **error)
{
    g_autoptr(PGresult) now =
        database_query(cutter->context.database, "SELECT pg_current_wal_flush_lsn()", NULL, error);

    *lsn = now != NULL ? result_lsn(now, 0, 0) : 0;
    return now != NULL;
}

bool cutter_cut_now(Cutter *cutter, Pb__Plan *plan, uint64_t name, GError **error)
{
    Database *database = cutter->context.database;
    uint64_t lsn = 0;

    if (!add_changed_definitions(database, cutter->plan, plan, error)) {
        message_free(plan);
        return false;
    }
    g_autoptr(Pb__Cut) cut = cutter_make_cut(cutter, plan, error);
    /* The catalog is ahead of the stream, so the stream's backlog still belongs to the old plan. The commit of this
     * message flushes the log past any DDL that was committed asynchronously. */
    if (cut == NULL || !cutter_commit_message(cutter, error) || !cutter_read_flush_lsn(cutter, &lsn, error)) {
        return false;
    }
    cut->snapshot = name;
    cutter_queue(cutter, g_steal_pointer(&cut), lsn, cutter->read_lsn);
    return true;
}
