#include "cli/daemon/daemon.h"

#include "base/log.h"
#include "base/resource_limits.h"
#include "base/task.h"
#include "cli/certs/certs.h"
#include "cli/common/config_check.h"
#include "cli/common/progress.h"
#include "cli/daemon/health_socket.h"
#include "cli/daemon/sd_notify.h"
#include "cli/daemon/source_agents.h"
#include "config/read/config_file.h"
#include "hub/hub.h"
#include "spoke/spoke.h"

#include <signal.h>

enum {
    REDRAW_MS = 200,
    OWN_FILES = 64,    /* includes connections of commands and HTTP */
    SOURCE_FILES = 32, /* for the hub's side, and a capture and an ingest in the same process */
};

typedef struct {
    Loop *loop;
    const Config *config; /* the one that it started with */
    const RoleChoice *roles;
    Hub *hub;
    SourceAgents *sources;
    GPtrArray *spokes;
    TaskPool *tasks; /* waits for the agents that a reload has stopped */
    Alarm *redraw;
    ProgressBar bar;
} Daemon;

static bool check_file_limit(const Config *config, const RoleChoice *roles, GError **error)
{
    g_autofree char *purpose = g_strdup_printf("a hub with %u spokes", config->spokes->len);
    const size_t sources = config->sources->len;
    size_t needed = OWN_FILES + sources * SOURCE_FILES + hub_spoke_files(config);

    for (guint i = 0; roles->spokes != NULL && i < roles->spokes->len; i++) {
        needed += spoke_files(roles->spokes->pdata[i], sources);
    }
    return !roles->hub || file_limit_check(needed, purpose, error);
}

static void on_signal(evutil_socket_t number, short events G_GNUC_UNUSED, void *context)
{
    const Daemon *daemon = context;

    if (number != SIGHUP) {
        loop_quit(daemon->loop);
    } else if (daemon->hub != NULL) {
        hub_reload(daemon->hub);
    } else {
        log_info(
            "trailhub",
            "ignores SIGHUP: an agent gets configuration changes from the hub, and reads its dsn only when it starts");
    }
}

static void on_redraw(void *context)
{
    Daemon *daemon = context;
    const Pb__LoadProgress load = hub_load_progress(daemon->hub);

    progress_show(&daemon->bar, &load, "");
    alarm_set(daemon->redraw, REDRAW_MS);
}

static bool add_started(GPtrArray *roles, void *role)
{
    if (role != NULL) {
        g_ptr_array_add(roles, role);
    }
    return role != NULL;
}

static Config *reread_config(void *context, GError **error)
{
    const Daemon *daemon = context;
    const RoleChoice *roles = daemon->roles;
    g_autoptr(Config) config = config_load(daemon->config->path, error);

    if (config == NULL) {
        return NULL;
    }
    if (roles->data_dir != NULL) {
        config_set_data_dir(config, roles->data_dir);
    }
    if (roles->spokes != NULL) {
        config_dial_locally(config);
    }
    const RoleChoice new_roles = {.hub = true, .spokes = roles->spokes != NULL ? config->spokes : NULL};
    return config_check_rules(config, error) && check_file_limit(config, &new_roles, error) &&
                   (roles->spokes == NULL ||
                    (config_check_dsns(config, error) && source_agents_check_dsns(daemon->sources, config, error)))
               ? g_steal_pointer(&config)
               : NULL;
}

/* After a reload under `run`: stops the spokes that were removed or have a new dsn, and starts the missing ones. */
static void update_spokes(Daemon *daemon, const Config *config)
{
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) failure = NULL;

    for (guint i = daemon->spokes->len; i-- > 0;) {
        const ConfigSpoke *own = spoke_config(daemon->spokes->pdata[i]);
        const ConfigSpoke *listed = config_spoke(config, own->name, NULL);
        if (listed != NULL && strcmp(listed->dsn.text, own->dsn.text) == 0) {
            g_hash_table_add(running, (void *)listed);
        } else {
            spoke_stop(daemon->spokes->pdata[i]);
            task_pool_destroy(daemon->tasks, (GDestroyNotify)spoke_free, g_ptr_array_steal_index(daemon->spokes, i));
        }
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        g_clear_error(&failure);
        if (!g_hash_table_contains(running, config->spokes->pdata[i]) &&
            !add_started(daemon->spokes,
                         spoke_start(daemon->loop, config, config->spokes->pdata[i], config->spokes->len, &failure))) {
            error_prefix(&failure, "%s: ", ((const ConfigSpoke *)config->spokes->pdata[i])->name);
            log_error("trailhub", "cannot start a new spoke", failure);
        }
    }
}

static void update_agents(void *context, const Config *config)
{
    Daemon *daemon = context;
    g_autoptr(GError) failure = NULL;

    if (daemon->roles->spokes == NULL) {
        return;
    }
    if (!certs_issue_for(config, &failure)) {
        log_error("trailhub", "cannot create the certificate of a new agent", failure);
    }
    source_agents_update(daemon->sources, config);
    update_spokes(daemon, config);
}

static bool start_roles(Daemon *daemon, const Config *config, const RoleChoice *roles, GError **error)
{
    const HubHost host = {reread_config, update_agents, daemon, roles->spokes != NULL ? source_agents_check_new : NULL};

    daemon->hub = roles->hub ? hub_start(daemon->loop, config, &host, error) : NULL;
    bool started = !roles->hub || daemon->hub != NULL;

    for (guint i = 0; started && roles->ingests != NULL && i < roles->ingests->len; i++) {
        started = source_agents_start(daemon->sources, ROLE_INGEST, config, roles->ingests->pdata[i], error);
    }
    for (guint i = 0; started && roles->captures != NULL && i < roles->captures->len; i++) {
        started = source_agents_start(daemon->sources, ROLE_CAPTURE, config, roles->captures->pdata[i], error);
    }
    for (guint i = 0; started && roles->spokes != NULL && i < roles->spokes->len; i++) {
        started = add_started(daemon->spokes,
                              spoke_start(daemon->loop, config, roles->spokes->pdata[i], roles->spokes->len, error));
    }
    if (started && daemon->hub != NULL && progress_is_visible() && !log_is_json()) {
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
    source_agents_free(daemon->sources);
    g_ptr_array_unref(daemon->spokes);
    task_pool_free(daemon->tasks);
    g_clear_pointer(&daemon->hub, hub_free);
}

bool daemon_run(const Config *config, const RoleChoice *roles, GError **error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    struct event *handlers[G_N_ELEMENTS(signals)];

    address_space_limit_malloc();
    Daemon daemon = {
        .loop = loop_new(),
        .config = config,
        .roles = roles,
        .spokes = g_ptr_array_new_with_free_func((GDestroyNotify)spoke_free),
        .tasks = task_pool_new(1),
    };

    file_limit_raise();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        handlers[i] = evsignal_new(daemon.loop, signals[i], on_signal, &daemon);
        evsignal_add(handlers[i], NULL);
    }
    daemon.sources = source_agents_new(daemon.loop, daemon.tasks);
    daemon.redraw = alarm_new(daemon.loop, on_redraw, &daemon);
    HealthSocket *health = check_file_limit(config, roles, error) ? health_socket_open(daemon.loop, error) : NULL;
    const bool started = health != NULL && start_roles(&daemon, config, roles, error);
    if (started) {
        SdNotifier *notifier = sd_notifier_start(daemon.loop);
        loop_run(daemon.loop);
        sd_notifier_stop(notifier);
        log_info("trailhub", "shuts down");
    }
    g_clear_pointer(&health, health_socket_free);
    stop_roles(&daemon);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        event_free(handlers[i]);
    }
    loop_free(daemon.loop);
    return started;
}
