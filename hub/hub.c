#include "hub/hub.h"

#include "base/files.h"
#include "base/log.h"
#include "hub/http.h"
#include "hub/listener.h"
#include "hub/loads.h"
#include "hub/peer.h"
#include "hub/review.h"

#include <unistd.h>

#define HINT_ADDRESS "set %s in %s to an address of this host that is free"

struct Hub {
    int lock_fd;
    HubHost host;
    ReloadHost reloader;
    Estate *estate;
    Warden *warden;
    Peers *peers;
    Listener *listener;
    Http *http;
};

static bool open_ports(Hub *hub, GError **error)
{
    const Config *config = hub->estate->config;

    hub->peers = peers_new(hub->estate, hub->warden, &hub->reloader);
    hub->listener = listener_open(hub->estate->loop, &config->listen, peers_accept, hub->peers, error);
    if (hub->listener == NULL) {
        return error_hint(error, HINT_ADDRESS, "hub.listen", config->path);
    }
    hub->http = config->http.host != NULL ? http_open(hub->estate, hub->warden, error) : NULL;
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

    estate_adopt(hub->estate, config);
    peers_follow_file(hub->peers);
    hub->host.adopted(hub->host.context, config);
    alarm_wake(hub->estate->review);
}

void hub_reload(Hub *hub)
{
    reload_start(hub->estate, &hub->reloader, NULL, false);
}

Hub *hub_start(Loop *loop, const Config *config, const HubHost *host, GError **error)
{
    g_autofree char *directory = g_build_filename(config->data_dir, "hub", NULL);
    Hub *hub = g_new0(Hub, 1);

    hub->host = *host;
    hub->reloader = (ReloadHost){read_file, adopt_file, hub};
    hub->warden = warden_new(config->data_dir, error);
    hub->lock_fd = hub->warden != NULL ? directory_lock(directory, error) : -1;
    hub->estate = hub->lock_fd >= 0 ? estate_open(loop, config, directory, review_estate, error) : NULL;
    if (hub->estate == NULL || !open_ports(hub, error)) {
        hub_free(hub);
        return NULL;
    }
    log_info("hub", "listens on %s:%u", config->listen.host, config->listen.port);
    return hub;
}

void hub_free(Hub *hub)
{
    g_clear_pointer(&hub->http, http_free);
    g_clear_pointer(&hub->listener, listener_free);
    g_clear_pointer(&hub->peers, peers_free);
    if (hub->estate != NULL) {
        reload_abandon(hub->estate, NULL);
        estate_close(hub->estate);
    }
    g_clear_pointer(&hub->warden, warden_free);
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
    return loads_progress(hub->estate);
}
