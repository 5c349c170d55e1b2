#include "hub/net/listener.h"

#include "base/log.h"
#include "net/address.h"

#include <errno.h>
#include <event2/listener.h>

enum {
    BACKLOG = 4096,
    ACCEPTS_PER_TURN = 16,
    PAUSE_MS = 1000
};

struct Listener {
    GPtrArray *sockets;
    Acceptor accept;
    void *context;
    unsigned accepted; /* since the last pause */
    Alarm *resume;
};

static void pause_for(Listener *listener, int64_t delay_ms)
{
    for (guint i = 0; i < listener->sockets->len; i++) {
        evconnlistener_disable(listener->sockets->pdata[i]);
    }
    alarm_set(listener->resume, delay_ms);
}

static void on_resume(void *context)
{
    Listener *listener = context;

    listener->accepted = 0;
    for (guint i = 0; i < listener->sockets->len; i++) {
        evconnlistener_enable(listener->sockets->pdata[i]);
    }
}

static void on_accept(struct evconnlistener *socket G_GNUC_UNUSED, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *context)
{
    Listener *listener = context;
    char host[NI_MAXHOST] = "an unknown address";

    getnameinfo(address, (socklen_t)length, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    listener->accept(listener->context, fd, host);
    if (++listener->accepted == ACCEPTS_PER_TURN) {
        pause_for(listener, 0);
    }
}

/* The connection stays queued, so trying again at once would spin. */
static void on_accept_error(struct evconnlistener *socket G_GNUC_UNUSED, void *context)
{
    log_info("hub", "cannot accept a connection: %s", g_strerror(errno));
    pause_for(context, PAUSE_MS);
}

GPtrArray *listener_bind(Loop *loop, const ConfigAddress *address, GError **error)
{
    g_autoptr(Addresses) addresses = address_resolve(address, error);
    g_autoptr(GPtrArray) sockets = g_ptr_array_new_with_free_func((GDestroyNotify)evconnlistener_free);

    for (const Addresses *each = addresses; each != NULL; each = each->ai_next) {
        struct evconnlistener *socket =
            evconnlistener_new_bind(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                    BACKLOG, each->ai_addr, (int)each->ai_addrlen);
        if (socket != NULL) {
            g_ptr_array_add(sockets, socket);
        } else if (sockets->len == 0 && (errno == EADDRINUSE || each->ai_next == NULL)) {
            error_from_errno(error, "cannot listen on %s:%u", address->host, address->port);
            break;
        }
    }
    return sockets->len > 0 ? g_steal_pointer(&sockets) : NULL;
}

Listener *listener_open(Loop *loop, const ConfigAddress *address, Acceptor accept, void *context, GError **error)
{
    GPtrArray *sockets = listener_bind(loop, address, error);

    if (sockets == NULL) {
        return NULL;
    }
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){sockets, accept, context, 0, alarm_new(loop, on_resume, listener)};
    for (guint i = 0; i < sockets->len; i++) {
        evconnlistener_set_cb(sockets->pdata[i], on_accept, listener);
        evconnlistener_set_error_cb(sockets->pdata[i], on_accept_error);
    }
    return listener;
}

void listener_free(Listener *listener)
{
    g_ptr_array_unref(listener->sockets);
    alarm_free(listener->resume);
    g_free(listener);
}
