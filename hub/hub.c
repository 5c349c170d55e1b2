#include "hub/hub.h"

#include "base/files.h"
#include "base/log.h"
#include "hub/http/http_server.h"
#include "hub/net/listener.h"
#include "hub/net/peers.h"
#include "hub/scheduler.h"
#include "hub/snapshot/snapshot_scheduler.h"

#include <unistd.h>

#define HINT_ADDRESS "set %s in %s to an address of this host that is free"

struct Hub {
    int lock_fd;
    HubHost host;
    ReloadHost reloader;
    HubState *state;
    HubCerts *certs;
    Peers *peers;
    Listener *listener;
    HttpServer *http;
};

static bool open_ports(Hub *hub, GError **error)
{
    const Config *config = hub->state->config;

    hub->peers = peers_new(hub->state, hub->certs, &hub->reloader);
    hub->listener = listener_open(hub->state->loop, &config->listen, peers_accept, hub->peers, error);
    if (hub->listener == NULL) {
        return error_hint(error, HINT_ADDRESS, "hub.listen", config->path);
    }
    hub->http = config->http.host != NULL ? http_server_open(hub->state, hub->certs, error) : NULL;
    return config->http.host == NULL || hub->http != NULL || error_hint(error, HINT_ADDRESS, "hub.http", config->path);
}

static Config *read_file(void *context, GError **error)
{
    const Hub *hub = context;

    return hub->host.read(hub->host.context, error);
}

static void adopt_file(void *context, const Config *config)
{
    const Hub *hub = context;

    hub_state_adopt(hub->state, config);
    peers_reconfigure(hub->peers);
    hub->host.adopted(hub->host.context, config);
    alarm_wake(hub->state->review);
}

void hub_reload(Hub *hub)
{
    reload_start(hub->state, &hub->reloader, NULL, false);
}

Hub *hub_start(Loop *loop, const Config *config, const HubHost *host, GError **error)
{
    g_autofree char *directory = g_build_filename(config->data_dir, "hub", NULL);
    Hub *hub = g_new0(Hub, 1);

    hub->host = *host;
    hub->reloader = (ReloadHost){read_file, adopt_file, hub};
    hub->certs = hub_certs_new(config->data_dir, error);
    hub->lock_fd = hub->certs != NULL ? directory_lock(directory, error) : -1;
    hub->state = hub->lock_fd >= 0 ? hub_state_open(loop, config, directory, scheduler_run, error) : NULL;
    if (hub->state == NULL || !open_ports(hub, error)) {
        hub_free(hub);
        return NULL;
    }
    log_info("hub", "listens on %s:%u", config->listen.host, config->listen.port);
    return hub;
}

void hub_free(Hub *hub)
{
    g_clear_pointer(&hub->http, http_server_free);
    g_clear_pointer(&hub->listener, listener_free);
    g_clear_pointer(&hub->peers, peers_free);
    if (hub->state != NULL) {
        reload_abandon(hub->state, NULL);
        hub_state_close(hub->state);
    }
    g_clear_pointer(&hub->certs, hub_certs_free);
    if (hub->lock_fd >= 0) {
        close(hub->lock_fd);
    }
    g_free(hub);
}

size_t hub_spoke_files(const Config *config)
{
    /* A link, and for each source both ends of two trails: the changes, and a snapshot; and for a comparison, its
     * digests. */
    return config->spokes->len * (1 + (size_t)config->sources->len * 5);
}

Pb__LoadProgress hub_load_progress(const Hub *hub)
{
    return loads_progress(hub->state);
}
