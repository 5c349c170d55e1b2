#include "spoke/spoke.h"

#include "base/log.h"
#include "net/hub_links.h"
#include "plan/load_reason.h"
#include "spoke/apply_loop.h"
#include "spoke/origin_check.h"
#include "spoke/row_hashes.h"
#include "target/dsn/target_dsn.h"

#include <stdatomic.h>

enum {
    ALL_BATCHES_BYTES = 96 << 20,
    SMALLEST_BATCH_BYTES = 2 << 20,
    LARGEST_BATCH_BYTES = 32 << 20
};

/* The spoke's work on one source. Its runner has the apply thread. */
typedef struct {
    Spoke *spoke;
    char *name;
    TargetOptions options;
    SpokeRequests requests;
    HashScans *hash_scans;
    Runner *runner;
    RetryState retry;           /* the apply thread's */
    SnapshotStore snapshots;    /* the apply thread's */
    char *load_first;           /* the apply thread's: see apply_loop_run() */
    bool has_skipped_sequences; /* the apply thread's */
} SpokeSource;

struct Spoke {
    Config *whole_config; /* a reference, because a reload may free the caller's */
    const ConfigSpoke *config;
    char *who;
    TargetDsn *dsn;
    size_t spokes_in_process;
    HubLinks *hubs;
    GHashTable *sources;       /* by name */
    GPtrArray *former_sources; /* stopped, because the hub no longer has them */
    atomic_size_t batch_bytes;
    atomic_uint_least64_t hub;
};

/* A NULL label means all. */
static bool resync_table(Target *target, const char *label, GError **error)
{
    load_reason_log(target->who, label != NULL ? label : "all tables", PB__LOAD_REASON__RESYNC, NULL);
    return target->driver->state->request_whole_load(target, label, error);
}

static bool apply_resyncs(SpokeSource *source, Runner *runner, Target *target, GError **error)
{
    SpokeRequests *requests = &source->requests;

    while (requests->resync != NULL || (requests->resync = mailbox_take(requests->resyncs)) != NULL) {
        const Pb__ResyncTables *resync = requests->resync;
        bool ok =
            resync->n_tables > 0 || (seed_decline(&source->snapshots.seed, error) && resync_table(target, NULL, error));

        for (size_t i = 0; ok && i < resync->n_tables; i++) {
            ok = resync_table(target, resync->tables[i], error);
        }
        if (!ok || !target_commit_in_place(target, error)) {
            return false;
        }
        if (resync->token != 0) {
            runner_edit(runner)->recorded_resync = resync->token;
            runner_publish(runner);
        }
        g_clear_pointer(&requests->resync, message_free);
    }
    return true;
}

static bool apply_load_first(SpokeSource *source, Target *target, GError **error)
{
    g_autofree char *label = g_steal_pointer(&source->load_first);

    if (label == NULL) {
        return true;
    }
    /* The other tables need not be applied change by change. */
    source->retry.mode_until = source->retry.commit_before = 0;
    return target->driver->state->request_load(target, label, error) && target_commit_in_place(target, error);
}

static bool skip_failed(void *context)
{
    RetryState *retry = context;

    if (retry->is_skippable) {
        retry->skip = retry->failed_at;
    }
    return retry->is_skippable;
}

static bool apply_trail(SpokeSource *source, Runner *runner, Connection *conn, Target *target, GError **error)
{
    if (!origin_check_early(target, conn, runner_latch(runner), error) ||
        !target->driver->read_position(target, error) || !apply_resyncs(source, runner, target, error) ||
        !seed_find(&source->snapshots.seed, runner, &target->position, error) ||
        !apply_load_first(source, target, error)) {
        return false;
    }
    Pb__Report *report = runner_edit(runner);
    report->state = report->state == PB__STATE__OFFLINE ? PB__STATE__LOADING : report->state;
    runner_publish(runner);
    if (source->retry.failed_at == 0 && !source->retry.load_failed) {
        runner_recovered(runner);
    }
    ApplyState state = {runner,
                        conn,
                        target,
                        &source->requests,
                        &source->retry,
                        source->spoke->hub,
                        .batch_bytes = source->spoke->batch_bytes,
                        .has_skipped_sequences = &source->has_skipped_sequences,
                        .snapshots = &source->snapshots};
    return apply_loop_run(&state, &source->load_first, error);
}

static bool run_attempt(void *context, Runner *runner, GError **error)
{
    SpokeSource *source = context;
    g_autoptr(Connection) conn = NULL;

    /* Until the trail is known to agree with the target, nobody may rely on the position of an earlier attempt. */
    position_to_message(&(Position){0}, runner_edit(runner)->position);
    runner_publish(runner);
    while ((conn = runner_connection(runner)) == NULL || !runner_begin_writing(runner)) {
        g_clear_pointer(&conn, connection_unref);
        if (!latch_wait(runner_latch(runner), WAIT_FOREVER, error)) {
            return false;
        }
    }
    discard_commands_answer_skips(&source->requests.discards, runner, skip_failed, &source->retry);
    if (!target_dsn_check_workers(source->spoke->dsn, source->requests.workers, error)) {
        return false;
    }
    Target *target = source->options.driver->open(&source->options, runner_latch(runner), error);
    if (target == NULL) {
        return false;
    }
    const bool goes_on = apply_trail(source, runner, conn, target, error);
    target->driver->close(target, close_mode_for(runner));
    return goes_on;
}

static SpokeSource *source_start(Spoke *spoke, const char *name)
{
    SpokeSource *source = g_new(SpokeSource, 1);
    char *copy = g_strdup(name);

    *source = (SpokeSource){
        .spoke = spoke,
        .name = copy,
        .options = {spoke->dsn->driver, spoke->dsn->parsed, spoke->who, spoke->config->name, .source = copy}};
    spoke_requests_init(&source->requests);
    source->hash_scans = hash_scans_new(&source->options);
    source->snapshots = snapshot_store_new(spoke->whole_config, spoke->config->name, name, spoke->who);
    source->runner = runner_start(spoke->who, name, false, run_attempt, source);
    return source;
}

static void source_free(void *data)
{
    SpokeSource *source = data;

    runner_free(source->runner);
    hash_scans_free(source->hash_scans);
    spoke_requests_clear(&source->requests);
    snapshot_store_clear(&source->snapshots);
    g_datalist_clear(&source->options.driver_data);
    g_free(source->load_first);
    g_free(source->name);
    g_free(source);
}

static GHashTable *sources_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, source_free);
}

/* It is only stopped, not freed: its thread may be connecting, and the event loop must not wait for that. */
static gboolean retire_source(void *name G_GNUC_UNUSED, void *source, void *spoke)
{
    runner_set_connection(((SpokeSource *)source)->runner, NULL);
    runner_stop(((SpokeSource *)source)->runner);
    g_ptr_array_add(((Spoke *)spoke)->former_sources, source);
    return TRUE;
}

static void on_welcome(Spoke *spoke, Connection *conn, const Pb__Welcome *welcome)
{
    g_autoptr(GHashTable) earlier = spoke->sources;

    spoke->hub = welcome->hub;
    spoke->batch_bytes = CLAMP(ALL_BATCHES_BYTES / MAX(spoke->spokes_in_process * welcome->n_sources, 1),
                               SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES);
    spoke->sources = sources_new();
    for (size_t i = 0; i < welcome->n_sources; i++) {
        void *found = NULL;
        SpokeSource *source = g_hash_table_steal_extended(earlier, welcome->sources[i], NULL, &found)
                                  ? found
                                  : source_start(spoke, welcome->sources[i]);
        g_hash_table_replace(spoke->sources, source->name, source);
        spoke_requests_set_policies(&source->requests, welcome->policies);
        source->options.load_policy = welcome->load;
        source->options.halts_on_ddl = welcome->halts_on_ddl;
        source->options.stores_empty_as_null = welcome->stores_empty_as_null;
        if (atomic_exchange(&source->requests.workers, welcome->workers) != welcome->workers && found != NULL) {
            runner_restart(source->runner);
        }
        runner_set_pause(source->runner, pause_of_welcome(welcome));
        runner_set_connection(source->runner, conn);
    }
    g_hash_table_foreach_steal(earlier, retire_source, spoke);
}

static void on_resync(const Spoke *spoke, Pb__ResyncTables **resync)
{
    SpokeSource *source = g_hash_table_lookup(spoke->sources, (*resync)->source);

    if (source != NULL) {
        spoke_requests_add_resync(&source->requests, g_steal_pointer(resync));
        runner_restart(source->runner);
    }
}

static void on_excuse(const Spoke *spoke, const Pb__CopyOnError *excuse)
{
    SpokeSource *source = g_hash_table_lookup(spoke->sources, excuse->source);

    if (source != NULL) {
        source->requests.is_excused = excuse->holds;
    }
}

static void on_hash_request(const Spoke *spoke, Connection *conn, const Pb__HashRequest *request)
{
    const SpokeSource *source = g_hash_table_lookup(spoke->sources, request->source);

    if (source != NULL) {
        hash_scans_take(source->hash_scans, conn, request);
    }
}

static bool on_request(const Spoke *spoke, Connection *conn, Pb__Frame *frame, GError **error)
{
    SpokeSource *source = g_hash_table_lookup(spoke->sources, frame->agent_request->source);

    if (source == NULL) {
        return connection_unexpected(frame, error);
    }
    if (request_is_pause_or_resume(frame->agent_request)) {
        runner_take_pause_request(source->runner, frame->agent_request);
        return true;
    }
    return discard_commands_take(&source->requests.discards, &source->options, source->runner, conn, frame, error);
}

static void retry_source(void *name G_GNUC_UNUSED, void *source, void *retry)
{
    runner_retry(((SpokeSource *)source)->runner, ((const Pb__Token *)retry)->token);
}

static void disconnect_source(void *name G_GNUC_UNUSED, void *source, void *context G_GNUC_UNUSED)
{
    spoke_requests_forget(&((SpokeSource *)source)->requests);
    hash_scans_cancel(((SpokeSource *)source)->hash_scans);
    runner_set_connection(((SpokeSource *)source)->runner, NULL);
    runner_restart_soon(((SpokeSource *)source)->runner);
}

static void stop_source(void *name G_GNUC_UNUSED, void *source, void *context G_GNUC_UNUSED)
{
    runner_stop(((SpokeSource *)source)->runner);
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Spoke *spoke = context;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        on_welcome(spoke, conn, frame->welcome);
        return true;
    case PB__FRAME__BODY_RETRY:
        g_hash_table_foreach(spoke->sources, retry_source, frame->retry);
        return true;
    case PB__FRAME__BODY_COPY_ON_ERROR:
        on_excuse(spoke, frame->copy_on_error);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        return on_request(spoke, conn, frame, error);
    case PB__FRAME__BODY_HASH_REQUEST:
        on_hash_request(spoke, conn, frame->hash_request);
        return true;
    case PB__FRAME__BODY_RESYNC:
        on_resync(spoke, &frame->resync);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    g_hash_table_foreach(((Spoke *)context)->sources, disconnect_source, NULL);
}

Spoke *spoke_start(Loop *loop, const Config *config, const ConfigSpoke *own, size_t spokes_in_process, GError **error)
{
    static const ConnectionHandlers handlers = {NULL, on_received, NULL, on_closed, NULL};
    const Identity identity = identity_of(ROLE_SPOKE, own->name);
    TargetDsn *dsn = target_dsn_resolve(config, &own->dsn, error);

    if (dsn == NULL) {
        return NULL;
    }
    Spoke *spoke = g_new(Spoke, 1);
    *spoke = (Spoke){.whole_config = config_ref(config),
                     .config = own,
                     .who = g_strconcat("spoke ", own->name, NULL),
                     .dsn = dsn,
                     .spokes_in_process = spokes_in_process,
                     .sources = sources_new(),
                     .former_sources = g_ptr_array_new_with_free_func(source_free)};
    spoke->hubs = hub_links_new(loop, config, &identity, &handlers, spoke);
    log_info(spoke->who, "starts");
    return spoke;
}

void spoke_stop(Spoke *spoke)
{
    g_hash_table_foreach(spoke->sources, stop_source, NULL);
    g_clear_pointer(&spoke->hubs, hub_links_free);
}

void spoke_free(Spoke *spoke)
{
    spoke_stop(spoke);
    g_hash_table_unref(spoke->sources);
    g_ptr_array_unref(spoke->former_sources);
    target_dsn_free(spoke->dsn);
    config_free(spoke->whole_config);
    g_free(spoke->who);
    g_free(spoke);
}

const ConfigSpoke *spoke_config(const Spoke *spoke)
{
    return spoke->config;
}

size_t spoke_files(const ConfigSpoke *config, size_t source_count)
{
    const size_t threads = config->workers > 1 ? 1 + config->workers : 1;

    /* One connection to the hub, and for each thread a connection to the target and a latch. For each source,
     * the copy of a snapshot. */
    return 1 + source_count * (threads * 2 + 1);
}
