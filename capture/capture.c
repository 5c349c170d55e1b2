#include "capture/capture.h"

#include "base/files.h"
#include "base/log.h"
#include "capture/common/stale_slots.h"
#include "capture/gauges.h"
#include "capture/hub_connections.h"
#include "capture/session.h"
#include "net/agent_directory.h"

#include <inttypes.h>
#include <unistd.h>

struct Capture {
    CaptureContext context;
    int lock_fd;
    HubRequests *hub_requests;
    TrailWriter *writer; /* only for the runner's thread */
    Runner *runner;
    StaleSlotWatch *stale_slots;
    HubConnections *hubs;
    bool has_standby;
    atomic_bool is_removed;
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
    if (capture->has_standby) {
        /* Until both hubs have said where they are. */
        trail_keep_after(trail_writer_trail(capture->writer), 0);
    }
    hub_requests_offer_changes(capture->hub_requests, trail_writer_trail(capture->writer));
    position_to_message(&end, runner_edit(runner)->position);
    runner_publish(runner);
    return true;
}

/* The trail cannot go on without its slot. */
static bool stop_for_removal(Capture *capture, const char *directory, GError **error)
{
    g_clear_pointer(&capture->writer, trail_writer_close);
    if (!directory_remove(directory, error)) {
        return false;
    }
    error_set(error, ERROR_PROBLEM, "a reload has removed its source");
    return error_hint(error,
                      "to replicate the source again, put it back into the configuration, prepare it and reload");
}

static bool work(void *data, Runner *runner, GError **error)
{
    Capture *capture = data;
    g_autofree char *directory = g_build_filename(capture->context.directory, "trail", NULL);
    const bool is_lost = capture->writer != NULL && !g_file_test(directory, G_FILE_TEST_IS_DIR);

    if (capture->is_removed) {
        return stop_for_removal(capture, directory, error);
    }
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
    Capture *capture = g_new0(Capture, 1);

    capture->has_standby = config_has_standby(config);
    capture->hub_requests = hub_requests_new();
    if (!set_up_context(capture, config, source, error)) {
        capture_free(capture);
        return NULL;
    }
    capture->runner =
        runner_start(capture->context.who, source->name, pause_file_exists(capture->context.directory), work, capture);
    capture->stale_slots = stale_slot_watch_start(&capture->context, capture->runner);
    capture->hubs = hub_connections_new(loop, config, &capture->context, capture->runner, capture->hub_requests,
                                        &capture->is_removed);
    return capture;
}

void capture_stop(Capture *capture)
{
    g_clear_pointer(&capture->hubs, hub_connections_free);
    if (capture->runner != NULL) {
        runner_stop(capture->runner);
    }
}

void capture_free(Capture *capture)
{
    capture_stop(capture);
    g_clear_pointer(&capture->stale_slots, stale_slot_watch_free);
    g_clear_pointer(&capture->runner, runner_free);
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
