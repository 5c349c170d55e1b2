#include "capture/capture.h"

#include "base/files.h"
#include "base/log.h"
#include "capture/common/slot.h"
#include "capture/common/stale_slots.h"
#include "capture/gauges.h"
#include "capture/reload_check.h"
#include "capture/session.h"
#include "net/agent_directory.h"
#include "net/dialer.h"
#include "trail/sender.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    TASK_THREADS = 4
};

struct Capture {
    Loop *loop;
    TaskPool *tasks;
    CaptureContext context;
    int lock_fd;
    HubRequests *hub_requests;
    TrailWriter *writer; /* only for the runner's thread */
    Runner *runner;
    StaleSlotWatch *stale_slots;
    Dialer *dialer;
    Alarm *status_file_alarm;
    TrailSender *sender; /* while the hub is connected */
    ReloadCheck *reload_check;
};

/* Offers the trail at once, so that the hub can take what it holds even while the source is down. */
static bool open_trail(Capture *capture, Runner *runner, const char *directory, GError **error)
{
    g_autoptr(GError) failure = NULL;

    capture->writer = trail_writer_open(directory, &capture->context.trail, &failure);
    if (error_is(failure, ERROR_CORRUPT)) {
        log_error(capture->context.who, "starts a new trail, and every spoke is loaded again", failure);
        g_clear_error(&failure);
        capture->writer = directory_remove(directory, &failure)
                              ? trail_writer_open(directory, &capture->context.trail, &failure)
                              : NULL;
    }
    if (capture->writer == NULL) {
        return error_pass(error, &failure);
    }
    const Position end = trail_writer_position(capture->writer);
    hub_requests_offer(capture->hub_requests, 0, trail_writer_trail(capture->writer));
    position_to_message(&end, runner_edit(runner)->position);
    runner_publish(runner);
    return true;
}

static bool work(void *data, Runner *runner, GError **error)
{
    Capture *capture = data;
    g_autofree char *directory = g_build_filename(capture->context.directory, "trail", NULL);
    const bool is_lost = capture->writer != NULL && !g_file_test(directory, G_FILE_TEST_IS_DIR);

    if (is_lost || capture->lock_fd < 0) {
        log_info(capture->context.who, "has lost its trail, and starts a new trail");
        g_clear_pointer(&capture->writer, trail_writer_close);
        close(capture->lock_fd);
        capture->lock_fd = directory_lock(capture->context.directory, error);
    }
    if (capture->lock_fd < 0 || (capture->writer == NULL && !open_trail(capture, runner, directory, error)) ||
        !trail_writer_revert(capture->writer, error)) {
        return false;
    }
    trail_writer_publish(capture->writer);
    if (!runner_begin_writing(runner)) {
        return gauges_run_while_paused(&capture->context, runner, capture->hub_requests, error);
    }
    if (capture_session(&capture->context, runner, capture->hub_requests, capture->writer, error)) {
        g_clear_pointer(&capture->writer, trail_writer_close);
        return directory_remove(directory, error);
    }
    gauges_withdraw(runner);
    /* Do this now, to free the disk space of an unfinished transaction. If it fails, the next try reports that. */
    if (trail_writer_revert(capture->writer, NULL)) {
        trail_writer_publish(capture->writer);
    }
    return false;
}

static bool find_trail(void *data, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const Capture *capture = data;

    *trail = hub_requests_take_trail(capture->hub_requests, wanted->snapshot);
    if (*trail == NULL) {
        return error_set(error, ERROR_RETRY, "capture has no such trail");
    }
    const Position after = position_from_message(wanted->after);
    const Position end = trail_readable(*trail);
    if (after.epoch == end.epoch && after.sequence > end.sequence) {
        g_clear_pointer(trail, trail_unref);
        error_set(error, ERROR_PROBLEM,
                  "the hub is ahead of capture's trail, so that trail was restored from a backup or is damaged");
        return slot_hint_reset(capture->context.name, error);
    }
    return true;
}

/* The hub needs this to tell a spoke that is only ahead of the hub from one that is ahead of the source. */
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

static void on_status_file_due(void *data)
{
    Capture *capture = data;

    if (capture->sender == NULL) {
        report_end(capture);
        status_file_write(capture->context.directory, capture->runner);
    }
    alarm_set(capture->status_file_alarm, STATUS_FILE_MS);
}

static void on_opened(void *data, Connection *conn)
{
    Capture *capture = data;

    capture->sender = trail_sender_new(capture->loop, capture->tasks, conn, capture->context.who, find_trail, capture);
    report_end(capture);
    runner_set_connection(capture->runner, conn);
}

static void take_welcome(const Capture *capture, const Pb__Welcome *welcome)
{
    pause_file_take_welcome(capture->context.directory, capture->runner, welcome);
    hub_requests_take_welcome(capture->hub_requests, welcome);
    latch_wake(runner_latch(capture->runner));
}

static bool take_pause_request(const Capture *capture, Connection *conn, const Pb__Frame *frame, GError **error)
{
    const Pb__AgentRequest *request = frame->agent_request;

    if (!request_is_pause_or_resume(request)) {
        return connection_unexpected(frame, error);
    }
    pause_file_take_request(capture->context.directory, capture->runner, conn, request);
    return true;
}

static void abandon_reload_check(Capture *capture)
{
    if (capture->reload_check != NULL) {
        reload_check_abandon(g_steal_pointer(&capture->reload_check), capture->tasks);
    }
}

static bool on_received(void *data, Connection *conn, Pb__Frame *frame, GError **error)
{
    Capture *capture = data;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        if (frame->welcome->spec == NULL) {
            return connection_unexpected(frame, error);
        }
        take_welcome(capture, frame->welcome);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        return take_pause_request(capture, conn, frame, error);
    case PB__FRAME__BODY_PROPOSAL:
        abandon_reload_check(capture);
        capture->reload_check =
            frame->proposal->spec != NULL ? reload_check_start(&capture->context, conn, frame->proposal) : NULL;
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

static void on_drained(void *data, Connection *conn G_GNUC_UNUSED)
{
    trail_sender_pump(((Capture *)data)->sender);
}

static void on_closed(void *data, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    Capture *capture = data;

    abandon_reload_check(capture);
    g_clear_pointer(&capture->sender, trail_sender_free);
    runner_set_connection(capture->runner, NULL);
    hub_requests_forget(capture->hub_requests);
}

static bool set_up_context(Capture *capture, const Config *config, const ConfigSource *source, GError **error)
{
    CaptureContext *context = &capture->context;

    context->name = g_strdup(source->name);
    context->who = g_strconcat("capture ", source->name, NULL);
    context->directory = agent_directory(config, ROLE_CAPTURE, source->name);
    context->snapshots_directory = g_build_filename(context->directory, "snapshots", NULL);
    context->trail = config->trail;
    context->mark_prefix = g_strdup_printf("trailhub %016" PRIx64 "%016" PRIx64, token_new(), token_new());
    context->dsn = dsn_resolve(config, &source->dsn, error);
    capture->lock_fd = context->dsn != NULL ? directory_lock(context->directory, error) : -1;
    return capture->lock_fd >= 0 && directory_remove(context->snapshots_directory, error);
}

Capture *capture_start(Loop *loop, const Config *config, const ConfigSource *source, GError **error)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, on_drained, on_closed, NULL};
    const Identity identity = identity_of(ROLE_CAPTURE, source->name);
    Capture *capture = g_new0(Capture, 1);

    capture->loop = loop;
    capture->tasks = task_pool_new(TASK_THREADS);
    capture->hub_requests = hub_requests_new();
    if (!set_up_context(capture, config, source, error)) {
        capture_free(capture);
        return NULL;
    }
    capture->runner =
        runner_start(capture->context.who, source->name, pause_file_exists(capture->context.directory), work, capture);
    capture->stale_slots = stale_slot_watch_start(&capture->context, capture->runner);
    capture->dialer = dialer_new(loop, config, &identity, &handlers, capture);
    capture->status_file_alarm = alarm_new(loop, on_status_file_due, capture);
    alarm_set(capture->status_file_alarm, STATUS_FILE_MS);
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->status_file_alarm, alarm_free);
    g_clear_pointer(&capture->stale_slots, stale_slot_watch_free);
    g_clear_pointer(&capture->runner, runner_free);
    abandon_reload_check(capture);
    g_clear_pointer(&capture->sender, trail_sender_free);
    g_clear_pointer(&capture->dialer, dialer_free);
    task_pool_free(capture->tasks);
    g_clear_pointer(&capture->writer, trail_writer_close);
    hub_requests_free(capture->hub_requests);
    if (capture->lock_fd >= 0) {
        close(capture->lock_fd);
    }
    g_clear_pointer(&capture->context.dsn, dsn_free);
    g_free(capture->context.mark_prefix);
    g_free(capture->context.snapshots_directory);
    g_free(capture->context.directory);
    g_free(capture->context.who);
    g_free(capture->context.name);
    g_free(capture);
}
