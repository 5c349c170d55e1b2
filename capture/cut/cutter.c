#include "capture/cut/cutter.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/common/open_writers.h"
#include "capture/cut/catalog_poll.h"
#include "capture/ddl/plan_history.h"
#include "capture/plan/computed_values.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/plan/named_objects.h"
#include "capture/plan/plan_builder.h"
#include "capture/snapshot/snapshot.h"
#include "plan/generated_columns.h"
#include "plan/partial_cut.h"
#include "postgres/client/quote.h"
#include "routing/snapshot/snapshot_jobs.h"

#include <inttypes.h>

enum {
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 600000,
    NAME_WRITERS_AFTER_MS = 1000
};

struct Cutter {
    CutterContext context;
    Pb__Spec *spec; /* in force */
    Pb__Plan *plan;
    uint64_t read_lsn;       /* where the log stood before the catalog was last read */
    Pb__CutRequest *request; /* that has no snapshot yet */
    int64_t requested_ms;
    bool is_weighed; /* whether its spec needs a snapshot */
    unsigned tries;
    char *writers; /* the transactions that the request waits for */
    Snapshot *snapshot;
};

void cutter_free(Cutter *cutter)
{
    cutter_request(cutter, NULL);
    message_free(cutter->plan);
    message_free(cutter->spec);
    g_free(cutter);
}

static ResolverInput input_for(const Cutter *cutter, Database *catalog, const Pb__Spec *spec)
{
    return (ResolverInput){catalog,      cutter->context.database, spec, cutter->context.slot->name,
                           cutter->plan, CATALOG_FOR_CAPTURE};
}

static bool read_flush_lsn(const Cutter *cutter, uint64_t *lsn, GError **error)
{
    g_autoptr(PGresult) now =
        database_query(cutter->context.database, "SELECT pg_current_wal_flush_lsn()", NULL, error);

    *lsn = now != NULL ? result_lsn(now, 0, 0) : 0;
    return now != NULL;
}

static Pb__Plan *read_plan(Cutter *cutter, Database *catalog, const Pb__Spec *spec, GError **error)
{
    const char *source = cutter->context.capture->name;
    g_autoptr(Pb__Plan) stored =
        read_flush_lsn(cutter, &cutter->read_lsn, error) ? filter_guard_store_read(catalog, source, error) : NULL;

    if (stored == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) filter_guards = filter_guard_unite(stored, cutter->plan);
    Pb__Plan previous = cutter->plan != NULL ? *cutter->plan : *stored;
    ResolverInput input = input_for(cutter, catalog, spec);

    previous.filter_guards = (Pb__FilterGuard **)filter_guards->pdata;
    previous.n_filter_guards = filter_guards->len;
    input.previous = &previous;
    g_autoptr(Pb__Plan) plan = plan_builder_make(&input, error);
    const bool stores = filter_guard_store_is_needed(spec) || filter_guard_store_is_needed(cutter->spec) ||
                        filter_guard_store_has_columns(stored);
    return plan != NULL && computed_values_add_dependencies(catalog, plan, error) &&
                   named_objects_read(&input, plan, error) &&
                   (!stores || filter_guard_store_write(cutter->context.database, source, stored, plan, error))
               ? g_steal_pointer(&plan)
               : NULL;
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

/* Takes over the plan. */
static Pb__Cut *make_cut(Cutter *cutter, Pb__Plan *plan, bool defines, GError **error)
{
    Database *database = cutter->context.database;
    g_autoptr(Pb__Cut) cut = MESSAGE_NEW(cut);

    log_new_problems(cutter, plan);
    cut->plan = message_copy(plan);
    cut->follows_prepare = cutter->plan == NULL && cutter->context.slot_is_as_prepared;
    if (!catalog_poll_find_dropped(database, cutter->plan, cut, error) ||
        (cut->follows_prepare && !catalog_poll_define_for_adoption(database, cut->plan, error)) ||
        (defines && !catalog_poll_define(database, cutter->plan, cut, error))) {
        message_free(plan);
        return NULL;
    }
    cut->origin = message_copy(cutter->context.origin);
    cut->database = database_identity_hash(cut->origin->system, cutter->context.slot->name);
    for (size_t i = 0; i < plan->n_tables; i++) {
        table_forget_change(plan->tables[i]);
    }
    if (plan->spec != NULL) {
        message_free(cutter->spec);
        cutter->spec = message_copy(plan->spec);
    }
    message_free(cutter->plan);
    cutter->plan = plan;
    return g_steal_pointer(&cut);
}

/* Takes over the plan, which may be NULL. */
static void take_plan(Cutter *cutter, Pb__Plan *plan)
{
    for (size_t i = 0; plan != NULL && i < plan->n_tables; i++) {
        table_forget_change(plan->tables[i]);
    }
    if (plan != NULL) {
        message_free(cutter->plan);
        cutter->plan = plan;
    }
}

Cutter *cutter_new(const CutterContext *context, const Pb__Cut *last, const Pb__Spec *spec)
{
    Cutter *cutter = g_new0(Cutter, 1);

    cutter->context = *context;
    cutter->spec = message_copy(spec);
    take_plan(cutter, last != NULL ? message_copy(last->plan) : NULL);
    if (last != NULL && last->origin->timeline != context->origin->timeline) {
        log_info(context->capture->who, "follows the source to timeline %u", context->origin->timeline);
        /* The plan is the same, so the source is not asked, and this cannot fail. */
        cut_queue_add(context->cut_queue, make_cut(cutter, message_copy(cutter->plan), false, NULL), 0, 0);
    }
    return cutter;
}

/* Takes over the plan. `answer` is the name that the hub has asked for, or 0. */
static bool cut_now(Cutter *cutter, Pb__Plan *plan, uint64_t answer, GError **error)
{
    g_autoptr(Pb__Cut) cut = make_cut(cutter, plan, true, error);
    uint64_t lsn = 0;

    /* The catalog is ahead of the stream, whose backlog still belongs to the old plan. A commit flushes the log past
     * DDL that was committed asynchronously. */
    if (cut == NULL ||
        !database_execute(cutter->context.database, "SELECT pg_logical_emit_message(true, 'trailhub', '')", NULL,
                          error) ||
        !read_flush_lsn(cutter, &lsn, error)) {
        return false;
    }
    cut->snapshot = answer;
    cut_queue_add(cutter->context.cut_queue, g_steal_pointer(&cut), lsn, cutter->read_lsn);
    return true;
}

static Pb__Plan *read_prepared_plan(Cutter *cutter, GError **error)
{
    const ResolverInput input = input_for(cutter, cutter->context.database, cutter->spec);
    g_autoptr(Pb__Plan) plan = read_plan(cutter, input.catalog, input.spec, error);
    bool has_prepared = false;

    if (plan == NULL || !catalog_poll_prepare(cutter->context.capture, &input, plan, &has_prepared, error)) {
        return NULL;
    }
    return has_prepared ? read_plan(cutter, input.catalog, input.spec, error) : g_steal_pointer(&plan);
}

bool cutter_refresh(Cutter *cutter, GError **error)
{
    take_plan(cutter, cut_queue_collect(cutter->context.cut_queue));
    g_autoptr(Pb__Plan) plan = read_prepared_plan(cutter, error);

    if (plan == NULL) {
        return false;
    }
    if (cutter->plan == NULL) {
        cut_queue_add(cutter->context.cut_queue, make_cut(cutter, g_steal_pointer(&plan), false, NULL), 0, 0);
        return true;
    }
    return message_equal(plan, cutter->plan) || cut_now(cutter, g_steal_pointer(&plan), 0, error);
}

const Pb__Plan *cutter_plan(const Cutter *cutter)
{
    return cutter->plan;
}

static void report_waiting(const Cutter *cutter, const char *cause)
{
    Pb__Report *report = runner_edit(cutter->context.runner);

    if (cause != NULL && strcmp(report->waiting_for, cause) != 0) {
        log_info(cutter->context.capture->who, "cannot begin a load before the end of %s", cause);
    }
    message_take_text(&report->waiting_for, g_strdup(cause));
    runner_publish(cutter->context.runner);
}

void cutter_request(Cutter *cutter, Pb__CutRequest *request)
{
    g_clear_pointer(&cutter->snapshot, snapshot_free);
    g_clear_pointer(&cutter->writers, g_free);
    message_free(cutter->request);
    if (request != NULL && request->snapshot == 0) {
        g_clear_pointer(&request, message_free);
    }
    cutter->request = request;
    cutter->requested_ms = clock_ms();
    cutter->tries = 0;
    cutter->is_weighed = false;
    report_waiting(cutter, NULL);
}

bool cutter_is_busy(const Cutter *cutter)
{
    return cutter->request != NULL || cutter->snapshot != NULL;
}

/* Closes the gate, and has `reader` enter a snapshot that equals the log at `*lsn`. Only a slot gives such a pair. */
static bool enter_snapshot(Cutter *cutter, Database *reader, uint64_t *lsn, GError **error)
{
    const CaptureContext *capture = cutter->context.capture;
    g_autoptr(Database) exporter =
        database_connect(capture->dsn, CONNECT_REPLICATION, capture->who, reader->latch, error);
    g_autofree char *command = g_strdup_printf(
        "CREATE_REPLICATION_SLOT trailhub_cut_%016" PRIx64 " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", token_new());
    g_autoptr(GString) sql = g_string_new("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ");

    if (exporter == NULL) {
        return false;
    }
    cut_queue_close(cutter->context.cut_queue);
    exporter->deadline_ms = clock_ms() + clock_backoff(cutter->tries++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    g_autoptr(PGresult) slot = database_query(exporter, command, NULL, error);
    if (slot == NULL) {
        return error_prefix(error, "cannot take a snapshot of the source: ");
    }
    *lsn = result_lsn(slot, 0, 1);
    quote_literal(sql, PQgetvalue(slot, 0, 2));
    return database_execute(reader, sql->str, NULL, error);
}

/* Takes over the plan and the reader. A load that cannot be had still gets its cut, which tells the spokes why. */
static bool begin_load(Cutter *cutter, Pb__Plan *plan, SnapshotReader *reader, uint64_t lsn, const GError *failure,
                       GError **error)
{
    const CutterContext *context = &cutter->context;
    g_autoptr(Pb__CutRequest) request = g_steal_pointer(&cutter->request);
    g_autoptr(SnapshotReader) unused = reader;
    Pb__Plan *former = request->spec != NULL ? snapshot_jobs_former_plan(cutter->plan, plan) : NULL;
    g_autoptr(Pb__Cut) cut = make_cut(cutter, plan, false, error);

    if (cut == NULL) {
        message_free(former);
        return false;
    }
    cut->snapshot = request->snapshot;
    cut->purpose = request->purpose;
    cut->former = former;
    cut->n_loads = request->n_loads;
    cut->loads = g_steal_pointer(&request->loads);
    request->n_loads = 0;
    g_autoptr(SnapshotJobs) errands = snapshot_jobs_new(cut);
    if (snapshot_jobs_exist(errands)) {
        g_autoptr(Pb__Cut) whole = cut_with_appended(cut);
        cutter->snapshot = snapshot_start(context->capture, whole, g_steal_pointer(&unused), failure,
                                          hub_requests_latch(context->hub_requests), error);
        if (cutter->snapshot == NULL) {
            return false;
        }
        hub_requests_offer(context->hub_requests, cut->snapshot, snapshot_trail(cutter->snapshot));
    }
    cut_queue_add(context->cut_queue, g_steal_pointer(&cut), lsn, failure == NULL ? UINT64_MAX : 0);
    return true;
}

/* Takes over the plan. */
static bool answer_at_once(Cutter *cutter, Pb__Plan *plan, GError **error)
{
    g_autoptr(Pb__CutRequest) request = g_steal_pointer(&cutter->request);

    return cut_now(cutter, plan, request->snapshot, error);
}

/* A spec under which no row changes spokes needs no snapshot, and so need not wait for writers. */
static bool try_without_snapshot(Cutter *cutter, GError **error)
{
    g_autoptr(Pb__Plan) plan = cutter_refresh(cutter, error)
                                   ? read_plan(cutter, cutter->context.database, cutter->request->spec, error)
                                   : NULL;
    g_autoptr(Pb__Plan) former = plan != NULL ? snapshot_jobs_former_plan(cutter->plan, plan) : NULL;

    return plan != NULL && (former != NULL || answer_at_once(cutter, g_steal_pointer(&plan), error));
}

/* Changed rules take force even so: the tables concerned then await whole loads, which tell of the failure. */
static bool fail_load(Cutter *cutter, const GError *failure, GError **error)
{
    const Pb__Spec *spec = cutter->request->spec;

    if (spec == NULL) {
        return begin_load(cutter, message_copy(cutter->plan), snapshot_reader_new(), 0, failure, error);
    }
    Pb__Plan *plan = read_plan(cutter, cutter->context.database, spec, error);
    return plan != NULL && answer_at_once(cutter, plan, error);
}

static bool try_load(Cutter *cutter, GError **error)
{
    const Pb__Spec *spec = cutter->request->spec != NULL ? cutter->request->spec : cutter->spec;
    const CutterContext *context = &cutter->context;
    g_autoptr(GError) failure = NULL;
    g_autoptr(SnapshotReader) reader = snapshot_reader_new();
    uint64_t lsn = 0;
    Pb__Plan *plan = snapshot_reader_connect(reader, context->capture, context->database->latch, &failure) &&
                             enter_snapshot(cutter, reader->database, &lsn, &failure)
                         ? read_plan(cutter, reader->database, spec, &failure)
                         : NULL;
    bool sound = true;

    if (plan != NULL && !computed_values_choose_appended(reader->database, plan, cutter->request->purpose, &failure)) {
        g_clear_pointer(&plan, message_free);
    }
    if (plan == NULL) {
        snapshot_reader_disconnect(reader, &failure);
    }
    if (plan != NULL) {
        sound = begin_load(cutter, plan, g_steal_pointer(&reader), lsn, NULL, error);
    } else if (!error_is(failure, ERROR_RETRY)) {
        sound = fail_load(cutter, failure, error);
    } else if (cutter->tries != 1) {
        log_error(context->capture->who, "will try a load again", failure);
    }
    cut_queue_open(context->cut_queue);
    return sound;
}

/* The stream pauses while a slot is made, and that takes as long as any open writer does: let those end first. */
static bool await_writers(Cutter *cutter, GError **error)
{
    g_autofree char *oldest = NULL;

    if (!open_writers_find(cutter->context.database, &cutter->writers, &oldest, error)) {
        return false;
    }
    report_waiting(cutter, clock_ms() - cutter->requested_ms >= NAME_WRITERS_AFTER_MS ? oldest : NULL);
    return oldest != NULL || try_load(cutter, error);
}

bool cutter_step(Cutter *cutter, GError **error)
{
    if (cutter->request != NULL && cutter->request->spec != NULL && !cutter->is_weighed) {
        cutter->is_weighed = true;
        return try_without_snapshot(cutter, error) && (cutter->request == NULL || await_writers(cutter, error));
    }
    if (cutter->request != NULL) {
        return await_writers(cutter, error);
    }
    if (cutter->snapshot != NULL && snapshot_has_ended(cutter->snapshot)) {
        g_clear_pointer(&cutter->snapshot, snapshot_free);
    }
    return true;
}
