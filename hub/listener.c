#include "hub/listener.h"

#include "base/log.h"
#include "proto/address.h"

#include <errno.h>

enum {
    BACKLOG = 4096,
    PAUSE_US = 100000
};

/* The connection stays queued, so returning at once would spin. */
static void on_accept_error(struct evconnlistener *listener G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    log_info("hub", "cannot accept a connection: %s", g_strerror(errno));
    g_usleep(PAUSE_US);
}

GPtrArray *listeners_open(Loop *loop, const Config *config, const ConfigAddress *address, const char *key,
                          GError **error)
{
    g_autoptr(Addresses) addresses = address_resolve(address, error);
    g_autoptr(GPtrArray) listeners = g_ptr_array_new_with_free_func((GDestroyNotify)evconnlistener_free);

    for (const Addresses *each = addresses; each != NULL; each = each->ai_next) {
        struct evconnlistener *listener =
            evconnlistener_new_bind(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                    BACKLOG, each->ai_addr, (int)each->ai_addrlen);
        if (listener != NULL) {
            evconnlistener_set_error_cb(listener, on_accept_error);
            g_ptr_array_add(listeners, listener);
        } else if (listeners->len == 0 && (errno == EADDRINUSE || each->ai_next == NULL)) {
            error_from_errno(error, "cannot listen on %s:%u", address->host, address->port);
            break;
        }
    }
    if (listeners->len == 0) {
        error_hint(error, "set %s in %s to an address of this host that is free", key, config->path);
        return NULL;
    }
    return g_steal_pointer(&listeners);
}
