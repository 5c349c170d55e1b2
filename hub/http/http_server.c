#include "hub/http/http_server.h"

#include "hub/http/pages.h"
#include "hub/net/connection_limit.h"
#include "hub/net/listener.h"

#include <event2/bufferevent.h>
#include <event2/http.h>

enum {
    REQUEST_MAX_BYTES = 16 << 10,
    MAX_CONNECTIONS = 128,
    CONNECTION_MS = 10000
};

struct HttpServer {
    struct evhttp *server;
    ConnectionLimit *limit;
    Pages *pages;
};

/* libevent's server bounds neither the number of its connections nor their time, so we hold a reference to each. */
typedef struct {
    struct bufferevent *connection;
    LimitEntry *place;
} Visitor;

/* The event reaches the server only if that has not finished with the connection already. */
static void end_visit(void *context, const GError *cause G_GNUC_UNUSED)
{
    Visitor *visitor = context;

    bufferevent_trigger_event(visitor->connection, BEV_EVENT_READING | BEV_EVENT_EOF, 0);
    bufferevent_decref(visitor->connection);
    connection_limit_leave(visitor->place);
    g_free(visitor);
}

/* The peer's address is not known yet, so the oldest connection is the one that gives way. */
static struct bufferevent *begin_visit(Loop *loop, void *limit)
{
    Visitor *visitor = g_new(Visitor, 1);

    *visitor =
        (Visitor){bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE), connection_limit_enter(limit, "", visitor)};
    bufferevent_setwatermark(visitor->connection, EV_READ, 0, (size_t)2 * REQUEST_MAX_BYTES);
    bufferevent_incref(visitor->connection);
    return visitor->connection;
}

HttpServer *http_server_open(HubState *hub, GError **error)
{
    g_autoptr(GPtrArray) sockets = listener_bind(hub->loop, &hub->config->http, error);

    if (sockets == NULL) {
        return NULL;
    }
    HttpServer *http = g_new(HttpServer, 1);
    *http = (HttpServer){evhttp_new(hub->loop),
                         connection_limit_new(hub->loop, MAX_CONNECTIONS, CONNECTION_MS, end_visit), pages_new(hub)};
    evhttp_set_bevcb(http->server, begin_visit, http->limit);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http->server, REQUEST_MAX_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_gencb(http->server, pages_serve, http->pages);
    while (sockets->len > 0) {
        evhttp_bind_listener(http->server, g_ptr_array_steal_index(sockets, 0));
    }
    return http;
}

void http_server_free(HttpServer *http)
{
    connection_limit_free(http->limit);
    evhttp_free(http->server);
    pages_free(http->pages);
    g_free(http);
}
