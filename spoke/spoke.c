#include "spoke/spoke.h"

#include "base/log.h"
#include "net/dialer.h"
#include "net/replies.h"
#include "spoke/apply_loop.h"
#include "spoke/discard_list.h"
#include "spoke/origin_check.h"
#include "target/postgres/session/close_wait.h"
#include "target/postgres/state/restore_guard.h"

#include <stdatomic.h>

enum {
    ALL_BATCHES_BYTES = 96 << 20,
    SMALLEST_BATCH_BYTES = 2 << 20,
    LARGEST_BATCH_BYTES = 32 << 20
};

/* The spoke's work on one source. */
typedef struct {
    Spoke *spoke;
    char *source;
    Runner *runner;
    RetryState retry; /* the runner's */
    SpokeRequests requests;
    char *set_aside;    /* the runner's */
    Restores *restores; /* the runner's */
} SourceFeed;

struct Spoke {
    Config *file; /* a reference, since a reload may end the caller's */
    const ConfigSpoke *config;
    char *who;
    Dsn *dsn;
    size_t neighbours;
    Dialer *dialer;
    GHashTable *feeds;       /* by source */
    GPtrArray *former_feeds; /* stopped, since the hub no longer has their sources */
    GPtrArray *clerks;
    _Atomic Pb__LoadPolicy policy;
    atomic_size_t batch_bytes;
    atomic_uint_least64_t hub;
};

static bool take_resyncs(SourceFeed *feed, Target *target, GError **error)
{
    for (Pb__ResyncTables *resync = NULL; (resync = g_async_queue_try_pop(feed->requests.resyncs)) != NULL;) {
        bool sound = resync->n_tables > 0 || stored_table_request_load(target, NULL, error);
        for (size_t i = 0; sound && i < resync->n_tables; i++) {
            sound = stored_table_request_load(target, resync->tables[i], error);
        }
        if (!sound || !target_commit_in_place(target, error)) {
            g_async_queue_push_front(feed->requests.resyncs, resync);
            return false;
        }
        message_free(resync);
    }
    return true;
}

static bool take_set_aside(SourceFeed *feed, Target *target, GError **error)
{
    g_autofree char *label = g_steal_pointer(&feed->set_aside);

    if (label == NULL) {
        return true;
    }
    /* The other tables need not be replayed change by change. */
    feed->retry.mode_until = feed->retry.commit_before = 0;
    return stored_table_request_load(target, label, error) && target_commit_in_place(target, error);
}

static void take_skips(SourceFeed *feed, Runner *runner, Connection *conn)
{
    for (Pb__AgentRequest *skip = NULL; (skip = g_async_queue_try_pop(feed->requests.skips)) != NULL;
         message_free(skip)) {
        g_autoptr(Pb__Report) report = runner_report(runner);
        g_autoptr(GError) failure = NULL;
        Pb__Reply reply = PB__REPLY__INIT;

        if (feed->retry.is_skippable && report->state == PB__STATE__STOPPED) {
            feed->retry.skip = feed->retry.failed_at;
            reply.skipped = report->error;
            log_info(feed->spoke->who, "passes over the transaction that it stopped on, as the operator asks");
        } else {
            error_set(&failure, ERROR_PROBLEM,
                      "%s has not stopped on a change, so there is no transaction to pass over", feed->spoke->who);
            error_hint(&failure, "`trailhub status` gives the cause and its mend");
        }
        reply_send_last(conn, skip, reply, failure);
    }
}

static void report_connected(const SourceFeed *feed, Runner *runner)
{
    Pb__Report *report = runner_edit(runner);

    report->state = report->state == PB__STATE__OFFLINE ? PB__STATE__LOADING : report->state;
    runner_publish(runner);
    if (feed->retry.failed_at == 0 && !feed->retry.load_failed) {
        runner_recovered(runner);
    }
}

static bool follow(SourceFeed *feed, Runner *runner, Connection *conn, Target *target, GError **error)
{
    Spoke *spoke = feed->spoke;

    if (!provenance_check_early(target, conn, runner_latch(runner), error) || !pg_enter(target, error) ||
        !take_resyncs(feed, target, error) || !take_set_aside(feed, target, error)) {
        return false;
    }
    report_connected(feed, runner);
    return apply_loop_run(&(ApplyContext){runner, conn, target, spoke->dsn, spoke->policy, spoke->batch_bytes,
                                          &feed->retry, spoke->hub, &feed->requests, &feed->set_aside},
                          error);
}

static bool work(void *context, Runner *runner, GError **error)
{
    SourceFeed *feed = context;
    const Spoke *spoke = feed->spoke;
    g_autoptr(Connection) conn = NULL;

    /* Until the trail is seen to agree with the target, nobody may rely on an earlier try's position. */
    position_to_message(&(Position){0}, runner_edit(runner)->position);
    runner_publish(runner);
    while ((conn = runner_connection(runner)) == NULL || !runner_begin_writing(runner)) {
        g_clear_pointer(&conn, connection_unref);
        if (!latch_wait(runner_latch(runner), WAIT_FOREVER, error)) {
            return false;
        }
    }
    take_skips(feed, runner, conn);
    g_autoptr(Target) target = pg_open(spoke->dsn, spoke->config->name, feed->source, runner_latch(runner), error);
    if (target != NULL) {
        target->halts_on_ddl = &feed->requests.halts_on_ddl;
        target->restores = feed->restores;
    }
    const bool goes_on = target != NULL && follow(feed, runner, conn, target, error);
    if (target != NULL && runner_is_paused(runner)) {
        parting_close(g_steal_pointer(&target));
    }
    return goes_on;
}

static SourceFeed *feed_start(Spoke *spoke, const char *source)
{
    SourceFeed *feed = g_new(SourceFeed, 1);

    *feed = (SourceFeed){.spoke = spoke, .source = g_strdup(source), .restores = restores_new()};
    spoke_requests_init(&feed->requests);
    feed->runner = runner_start(spoke->who, source, false, work, feed);
    return feed;
}

static void feed_free(void *data)
{
    SourceFeed *feed = data;

    runner_free(feed->runner);
    spoke_requests_clear(&feed->requests);
    restores_free(feed->restores);
    g_free(feed->set_aside);
    g_free(feed->source);
    g_free(feed);
}

static GHashTable *feeds_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, feed_free);
}

/* Its thread may be connecting, and the loop must not wait for that. */
static gboolean retire_feed(void *source G_GNUC_UNUSED, void *feed, void *spoke)
{
    runner_set_connection(((SourceFeed *)feed)->runner, NULL);
    runner_stop(((SourceFeed *)feed)->runner);
    g_ptr_array_add(((Spoke *)spoke)->former_feeds, feed);
    return TRUE;
}

static void take_welcome(Spoke *spoke, Connection *conn, const Pb__Welcome *welcome)
{
    g_autoptr(GHashTable) earlier = spoke->feeds;

    spoke->policy = welcome->load;
    spoke->hub = welcome->hub;
    spoke->batch_bytes = CLAMP(ALL_BATCHES_BYTES / MAX(spoke->neighbours * welcome->n_sources, 1), SMALLEST_BATCH_BYTES,
                               LARGEST_BATCH_BYTES);
    spoke->feeds = feeds_new();
    for (size_t i = 0; i < welcome->n_sources; i++) {
        void *found = NULL;
        SourceFeed *feed = g_hash_table_steal_extended(earlier, welcome->sources[i], NULL, &found)
                               ? found
                               : feed_start(spoke, welcome->sources[i]);
        g_hash_table_replace(spoke->feeds, feed->source, feed);
        spoke_requests_set_policies(&feed->requests, welcome->policies);
        feed->requests.halts_on_ddl = welcome->halts_on_ddl;
        if (atomic_exchange(&feed->requests.workers, welcome->workers) != welcome->workers && found != NULL) {
            runner_restart(feed->runner);
        }
        runner_set_paused(feed->runner, welcome->is_paused);
        runner_set_connection(feed->runner, conn);
    }
    g_hash_table_foreach_steal(earlier, retire_feed, spoke);
}

static void take_resync(const Spoke *spoke, Pb__ResyncTables **resync)
{
    const SourceFeed *feed = g_hash_table_lookup(spoke->feeds, (*resync)->source);

    if (feed != NULL) {
        g_async_queue_push(feed->requests.resyncs, g_steal_pointer(resync));
        runner_restart(feed->runner);
    }
}

static void take_excuse(const Spoke *spoke, const Pb__CopyOnError *excuse)
{
    SourceFeed *feed = g_hash_table_lookup(spoke->feeds, excuse->source);

    if (feed != NULL) {
        feed->requests.is_excused = excuse->holds;
    }
}

static void start_clerk(const Spoke *spoke, Connection *conn, const Pb__AgentRequest *inquiry)
{
    for (guint i = spoke->clerks->len; i-- > 0;) {
        if (discard_list_has_ended(spoke->clerks->pdata[i])) {
            g_ptr_array_remove_index(spoke->clerks, i);
        }
    }
    g_ptr_array_add(spoke->clerks, discard_list_start(spoke->dsn, spoke->config->name, conn, inquiry));
}

static bool take_inquiry(const Spoke *spoke, Connection *conn, Pb__Frame *frame, GError **error)
{
    const SourceFeed *feed = g_hash_table_lookup(spoke->feeds, frame->agent_request->source);

    if (feed == NULL) {
        return connection_unexpected(frame, error);
    }
    switch (frame->agent_request->subject) {
    case PB__AGENT_REQUEST__SUBJECT__DISCARDS:
        start_clerk(spoke, conn, frame->agent_request);
        return true;
    case PB__AGENT_REQUEST__SUBJECT__RETRY:
        g_async_queue_push(feed->requests.retrials, g_steal_pointer(&frame->agent_request));
        return true;
    case PB__AGENT_REQUEST__SUBJECT__PAUSE:
    case PB__AGENT_REQUEST__SUBJECT__RESUME:
        runner_take_pause_request(feed->runner, frame->agent_request);
        return true;
    case PB__AGENT_REQUEST__SUBJECT__SKIP:
        g_async_queue_push(feed->requests.skips, g_steal_pointer(&frame->agent_request));
        runner_restart(feed->runner);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

static void retry_feed(void *source G_GNUC_UNUSED, void *feed, void *retry)
{
    runner_retry(((SourceFeed *)feed)->runner, ((const Pb__Token *)retry)->token);
}

static void unlink_feed(void *source G_GNUC_UNUSED, void *feed, void *context G_GNUC_UNUSED)
{
    spoke_requests_forget(&((SourceFeed *)feed)->requests);
    runner_set_connection(((SourceFeed *)feed)->runner, NULL);
    runner_restart(((SourceFeed *)feed)->runner);
}

static void stop_feed(void *source G_GNUC_UNUSED, void *feed, void *context G_GNUC_UNUSED)
{
    runner_stop(((SourceFeed *)feed)->runner);
}

static void on_opened(void *context G_GNUC_UNUSED, Connection *conn G_GNUC_UNUSED)
{
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Spoke *spoke = context;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        take_welcome(spoke, conn, frame->welcome);
        return true;
    case PB__FRAME__BODY_RETRY:
        g_hash_table_foreach(spoke->feeds, retry_feed, frame->retry);
        return true;
    case PB__FRAME__BODY_COPY_ON_ERROR:
        take_excuse(spoke, frame->copy_on_error);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        return take_inquiry(spoke, conn, frame, error);
    case PB__FRAME__BODY_RESYNC:
        take_resync(spoke, &frame->resync);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    g_hash_table_foreach(((Spoke *)context)->feeds, unlink_feed, NULL);
}

Spoke *spoke_start(Loop *loop, const Config *config, const ConfigSpoke *own, size_t neighbours, GError **error)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, NULL, on_closed, NULL};
    const Identity identity = identity_of(ROLE_SPOKE, own->name);
    Dsn *dsn = dsn_resolve(config, &own->dsn, error);

    if (dsn == NULL) {
        return NULL;
    }
    Spoke *spoke = g_new(Spoke, 1);
    *spoke = (Spoke){.file = config_ref(config),
                     .config = own,
                     .who = g_strconcat("spoke ", own->name, NULL),
                     .dsn = dsn,
                     .neighbours = neighbours,
                     .feeds = feeds_new(),
                     .former_feeds = g_ptr_array_new_with_free_func(feed_free),
                     .clerks = g_ptr_array_new_with_free_func((GDestroyNotify)discard_list_free)};
    spoke->dialer = dialer_new(loop, config, &identity, &handlers, spoke);
    log_info(spoke->who, "starts");
    return spoke;
}

void spoke_stop(Spoke *spoke)
{
    g_hash_table_foreach(spoke->feeds, stop_feed, NULL);
    g_clear_pointer(&spoke->dialer, dialer_free);
}

void spoke_free(Spoke *spoke)
{
    spoke_stop(spoke);
    g_hash_table_unref(spoke->feeds);
    g_ptr_array_unref(spoke->clerks);
    g_ptr_array_unref(spoke->former_feeds);
    dsn_free(spoke->dsn);
    config_free(spoke->file);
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

    /* The link, and for each thread a connection and a latch. */
    return 1 + source_count * threads * 2;
}
