#include "cli/daemon.h"

#include "base/file_limit.h"
#include "base/log.h"
#include "capture/capture.h"
#include "cli/notifier.h"
#include "cli/progress.h"
#include "cli/pulse.h"
#include "hub/hub.h"
#include "spoke/spoke.h"

#include <signal.h>

enum {
    REDRAW_MS = 200,
    OWN_FILES = 64,    /* with room for commands and HTTP */
    SOURCE_FILES = 32, /* for the hub's side, and a capture in the same process */
};

typedef struct {
    Loop *loop;
    Hub *hub;
    GPtrArray *captures;
    GPtrArray *spokes;
    Alarm *redraw;
    ProgressBar bar;
} Daemon;

static bool check_file_limit(const Config *config, const RoleChoice *roles, GError **error)
{
    const size_t sources = config->sources->len;
    const size_t agents = roles->spokes != NULL ? roles->spokes->len : 0;
    const size_t needed = OWN_FILES + sources * SOURCE_FILES + hub_spoke_files(config) + agents * spoke_files(sources);
    g_autofree char *purpose = g_strdup_printf("a hub with %u spokes", config->spokes->len);

    return !roles->hub || file_limit_check(needed, purpose, error);
}

static void on_signal(evutil_socket_t number, short events G_GNUC_UNUSED, void *loop)
{
    if (number == SIGHUP) {
        log_info("trailhub", "ignores SIGHUP: reload is not supported yet, so restart it to take up a changed file");
    } else {
        loop_quit(loop);
    }
}

static void on_redraw(void *context)
{
    Daemon *daemon = context;
    const Pb__LoadProgress load = hub_load_progress(daemon->hub);

    progress_show(&daemon->bar, &load, "");
    alarm_set(daemon->redraw, REDRAW_MS);
}

static bool keep(GPtrArray *roles, void *role)
{
    if (role != NULL) {
        g_ptr_array_add(roles, role);
    }
    return role != NULL;
}

static bool start_roles(Daemon *daemon, const Config *config, const RoleChoice *roles, GError **error)
{
    daemon->hub = roles->hub ? hub_start(daemon->loop, config, error) : NULL;
    bool started = !roles->hub || daemon->hub != NULL;

    for (guint i = 0; started && roles->captures != NULL && i < roles->captures->len; i++) {
        started = keep(daemon->captures, capture_start(daemon->loop, config, roles->captures->pdata[i], error));
    }
    for (guint i = 0; started && roles->spokes != NULL && i < roles->spokes->len; i++) {
        started =
            keep(daemon->spokes, spoke_start(daemon->loop, config, roles->spokes->pdata[i], roles->spokes->len, error));
    }
    if (started && daemon->hub != NULL && progress_is_visible()) {
        alarm_wake(daemon->redraw);
    }
    return started;
}

static void stop_roles(Daemon *daemon)
{
    alarm_free(daemon->redraw);
    progress_erase(&daemon->bar);
    for (guint i = 0; i < daemon->spokes->len; i++) {
        spoke_stop(daemon->spokes->pdata[i]);
    }
    g_ptr_array_unref(daemon->captures);
    g_ptr_array_unref(daemon->spokes);
    g_clear_pointer(&daemon->hub, hub_free);
}

bool daemon_run(const Config *config, const RoleChoice *roles, GError **error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    struct event *handlers[G_N_ELEMENTS(signals)];
    Daemon daemon = {
        .loop = loop_new(),
        .captures = g_ptr_array_new_with_free_func((GDestroyNotify)capture_free),
        .spokes = g_ptr_array_new_with_free_func((GDestroyNotify)spoke_free),
    };

    file_limit_raise();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        handlers[i] = evsignal_new(daemon.loop, signals[i], on_signal, daemon.loop);
        evsignal_add(handlers[i], NULL);
    }
    daemon.redraw = alarm_new(daemon.loop, on_redraw, &daemon);
    Pulse *pulse = check_file_limit(config, roles, error) ? pulse_open(daemon.loop, error) : NULL;
    const bool started = pulse != NULL && start_roles(&daemon, config, roles, error);
    if (started) {
        Notifier *notifier = notifier_start(daemon.loop);
        loop_run(daemon.loop);
        notifier_stop(notifier);
        log_info("trailhub", "shuts down");
    }
    g_clear_pointer(&pulse, pulse_free);
    stop_roles(&daemon);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        event_free(handlers[i]);
    }
    loop_free(daemon.loop);
    return started;
}
