#include "capture/capture.h"

#include "base/files.h"
#include "base/log.h"
#include "capture/common/slot.h"
#include "capture/gauges.h"
#include "capture/paused.h"
#include "capture/reload_check.h"
#include "capture/session.h"
#include "capture/status_file.h"
#include "net/dialer.h"
#include "net/verdict.h"
#include "trail/sender.h"

#include <inttypes.h>
#include <unistd.h>

#define PAUSED_MARKER "paused"

enum {
    TASK_THREADS = 4
};

struct Capture {
    Loop *loop;
    TaskPool *tasks;
    CaptureContext site;
    int lock_fd;
    HubRequests *hub_requests;
    TrailWriter *writer; /* the runner's */
    Runner *runner;
    Dialer *dialer;
    Alarm *signpost;
    TrailSender *sender; /* while there is a link */
    ReloadCheck *reload_check;
};

static bool open_trail(Capture *capture, const char *directory, GError **error)
{
    g_autoptr(GError) failure = NULL;

    capture->writer = trail_writer_open(directory, &capture->site.trail, &failure);
    if (!error_is(failure, ERROR_CORRUPT)) {
        return capture->writer != NULL || error_pass(error, &failure);
    }
    log_error(capture->site.who, "starts afresh, and every spoke is loaded again", failure);
    capture->writer =
        directory_remove(directory, error) ? trail_writer_open(directory, &capture->site.trail, error) : NULL;
    return capture->writer != NULL;
}

/* So that the hub takes what the trail holds, even while the source is away. */
static void offer_trail(Capture *capture, Runner *runner)
{
    const Position end = trail_writer_position(capture->writer);

    hub_requests_offer(capture->hub_requests, 0, trail_writer_trail(capture->writer));
    position_to_message(&end, runner_edit(runner)->position);
    runner_publish(runner);
}

static bool replace_directory(Capture *capture, GError **error)
{
    log_info(capture->site.who, "has lost its trail, and starts afresh");
    g_clear_pointer(&capture->writer, trail_writer_close);
    close(capture->lock_fd);
    capture->lock_fd = directory_lock(capture->site.directory, error);
    return capture->lock_fd >= 0;
}

static bool work(void *context, Runner *runner, GError **error)
{
    Capture *capture = context;
    g_autofree char *directory = g_build_filename(capture->site.directory, "trail", NULL);
    const bool is_lost = capture->writer != NULL && !g_file_test(directory, G_FILE_TEST_IS_DIR);

    if ((is_lost || capture->lock_fd < 0) && !replace_directory(capture, error)) {
        return false;
    }
    if (capture->writer == NULL) {
        if (!open_trail(capture, directory, error)) {
            return false;
        }
        offer_trail(capture, runner);
    }
    if (!trail_writer_revert(capture->writer, error)) {
        return false;
    }
    trail_writer_publish(capture->writer);
    if (!runner_engage(runner)) {
        return paused_run(&capture->site, runner, capture->hub_requests, error);
    }
    if (capture_session(&capture->site, runner, capture->hub_requests, capture->writer, error)) {
        g_clear_pointer(&capture->writer, trail_writer_close);
        return directory_remove(directory, error);
    }
    gauges_withdraw(runner);
    /* At once, to give back the room of an unfinished transaction. If this fails too, the next try says so. */
    if (trail_writer_revert(capture->writer, NULL)) {
        trail_writer_publish(capture->writer);
    }
    return false;
}

static bool find_trail(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const Capture *capture = context;

    *trail = hub_requests_take_trail(capture->hub_requests, wanted->snapshot);
    if (*trail == NULL) {
        return error_set(error, ERROR_RETRY, "capture has no such trail");
    }
    const Position after = position_from_message(wanted->after);
    const Position end = trail_readable(*trail);
    if (after.epoch == end.epoch && after.sequence > end.sequence) {
        g_clear_pointer(trail, trail_unref);
        error_set(error, ERROR_PROBLEM,
                  "the hub has more than capture's trail: that was restored from a backup, or is damaged");
        return slot_hint_reset(capture->site.name, error);
    }
    return true;
}

/* By this the hub tells a spoke that is ahead of it from one that is ahead of the source. */
static void report_end(Capture *capture)
{
    g_autoptr(Trail) trail = hub_requests_take_trail(capture->hub_requests, 0);
    const Position end = trail != NULL ? trail_readable(trail) : (Position){0};
    Pb__Position *reported = runner_edit(capture->runner)->position;

    if (end.epoch == reported->epoch && end.sequence > reported->sequence) {
        position_to_message(&end, reported);
    }
    runner_publish(capture->runner);
}

static void on_signpost(void *context)
{
    Capture *capture = context;

    if (capture->sender == NULL) {
        report_end(capture);
        g_autoptr(Pb__Report) report = runner_report(capture->runner);
        status_file_write(capture->site.directory, report);
    }
    alarm_set(capture->signpost, STATUS_FILE_MS);
}

static void on_opened(void *context, Connection *conn)
{
    Capture *capture = context;

    capture->sender = trail_sender_new(capture->loop, capture->tasks, conn, capture->site.who, find_trail, capture);
    report_end(capture);
    runner_set_connection(capture->runner, conn);
}

/* So that it stays paused if it starts while the hub is away. */
static bool note_hold(const Capture *capture, bool is_held, GError **error)
{
    const CaptureContext *site = &capture->site;

    if (file_exists(site->directory, PAUSED_MARKER) == is_held ||
        file_set_flag(site->directory, PAUSED_MARKER, is_held, error)) {
        return true;
    }
    error_prefix(error, "%s is %s, but would forget that at a start without the hub: ", site->who,
                 is_held ? "paused" : "resumed");
    return error_hint(error, "mend its directory, and repeat the command");
}

static void take_welcome(const Capture *capture, const Pb__Welcome *welcome)
{
    g_autoptr(GError) failure = NULL;

    if (!note_hold(capture, welcome->is_paused, &failure)) {
        log_error(capture->site.who, "cannot write to its directory", failure);
    }
    runner_set_hold(capture->runner, welcome->is_paused);
    hub_requests_take_welcome(capture->hub_requests, welcome);
    latch_wake(runner_latch(capture->runner));
}

static bool take_order(const Capture *capture, Connection *conn, const Pb__Frame *frame, GError **error)
{
    const Pb__AgentRequest *order = frame->agent_request;
    const bool is_held = order->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE;
    g_autoptr(GError) failure = NULL;

    if (!is_held && order->subject != PB__AGENT_REQUEST__SUBJECT__RESUME) {
        return connection_unexpected(frame, error);
    }
    if (note_hold(capture, is_held, &failure)) {
        runner_take_order(capture->runner, order);
    } else {
        runner_set_hold(capture->runner, is_held);
        reply_conclude(conn, order, (Pb__Reply)PB__REPLY__INIT, failure);
    }
    return true;
}

static void abandon_appraisal(Capture *capture)
{
    if (capture->reload_check != NULL) {
        reload_check_abandon(g_steal_pointer(&capture->reload_check), capture->tasks);
    }
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Capture *capture = context;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        if (frame->welcome->spec == NULL) {
            return connection_unexpected(frame, error);
        }
        take_welcome(capture, frame->welcome);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        return take_order(capture, conn, frame, error);
    case PB__FRAME__BODY_PROPOSAL:
        abandon_appraisal(capture);
        capture->reload_check =
            frame->proposal->spec != NULL ? reload_check_start(&capture->site, conn, frame->proposal) : NULL;
        return true;
    case PB__FRAME__BODY_MARK:
        return hub_requests_ask_mark(capture->hub_requests, frame->mark->token, error);
    case PB__FRAME__BODY_CUT:
        hub_requests_ask_cut(capture->hub_requests, frame->cut);
        return true;
    case PB__FRAME__BODY_RETRY:
        runner_retry(capture->runner, frame->retry->token);
        return true;
    default:
        return trail_sender_take(capture->sender, frame, error);
    }
}

static void on_drained(void *context, Connection *conn G_GNUC_UNUSED)
{
    trail_sender_pump(((Capture *)context)->sender);
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    Capture *capture = context;

    abandon_appraisal(capture);
    g_clear_pointer(&capture->sender, trail_sender_free);
    runner_set_connection(capture->runner, NULL);
    hub_requests_forget(capture->hub_requests);
}

static bool set_site_up(Capture *capture, const Config *config, const ConfigSource *source, GError **error)
{
    CaptureContext *site = &capture->site;

    site->name = g_strdup(source->name);
    site->who = g_strconcat("capture ", source->name, NULL);
    site->directory = capture_directory(config, source);
    site->snapshots_directory = g_build_filename(site->directory, "snapshots", NULL);
    site->trail = config->trail;
    site->mark_prefix = g_strdup_printf("trailhub %016" PRIx64 "%016" PRIx64, token_new(), token_new());
    site->dsn = dsn_resolve(config, &source->dsn, error);
    capture->lock_fd = site->dsn != NULL ? directory_lock(site->directory, error) : -1;
    return capture->lock_fd >= 0 && directory_remove(site->snapshots_directory, error);
}

Capture *capture_start(Loop *loop, const Config *config, const ConfigSource *source, GError **error)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, on_drained, on_closed, NULL};
    const Identity identity = identity_of(ROLE_CAPTURE, source->name);
    Capture *capture = g_new0(Capture, 1);

    capture->loop = loop;
    capture->tasks = task_pool_new(TASK_THREADS);
    capture->hub_requests = hub_requests_new();
    if (!set_site_up(capture, config, source, error)) {
        capture_free(capture);
        return NULL;
    }
    capture->runner = runner_start(capture->site.who, source->name, file_exists(capture->site.directory, PAUSED_MARKER),
                                   work, capture);
    capture->dialer = dialer_new(loop, config, &identity, &handlers, capture);
    capture->signpost = alarm_new(loop, on_signpost, capture);
    alarm_set(capture->signpost, STATUS_FILE_MS);
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->signpost, alarm_free);
    g_clear_pointer(&capture->runner, runner_free);
    abandon_appraisal(capture);
    g_clear_pointer(&capture->sender, trail_sender_free);
    g_clear_pointer(&capture->dialer, dialer_free);
    task_pool_free(capture->tasks);
    g_clear_pointer(&capture->writer, trail_writer_close);
    hub_requests_free(capture->hub_requests);
    if (capture->lock_fd >= 0) {
        close(capture->lock_fd);
    }
    g_clear_pointer(&capture->site.dsn, dsn_free);
    g_free(capture->site.mark_prefix);
    g_free(capture->site.snapshots_directory);
    g_free(capture->site.directory);
    g_free(capture->site.who);
    g_free(capture->site.name);
    g_free(capture);
}
