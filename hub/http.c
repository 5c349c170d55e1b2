#include "hub/http.h"

#include "hub/listener.h"
#include "hub/lobby.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

enum {
    REQUEST_MAX_BYTES = 16 << 10,
    MAX_CONNECTIONS = 128,
    CONNECTION_MS = 10000
};

struct Http {
    const Estate *estate;
    Listener *listener;
    Lobby *lobby;
};

typedef struct {
    const Estate *estate;
    struct bufferevent *connection;
    Place *place;
    bool is_answered;
} Visitor;

typedef struct {
    const char *status;
    const char *text;
} Page;

static Page readiness(const Estate *estate)
{
    for (size_t i = 0; i < estate->source_count; i++) {
        if (estate->sources[i].failure != NULL) {
            return (Page){"503 Service Unavailable", "a source cannot be routed: see trailhub status\n"};
        }
    }
    return (Page){"200 OK", "ok\n"};
}

static Page page_at(const Estate *estate, const char *path)
{
    if (g_str_equal(path, "/healthz")) {
        return (Page){"200 OK", "ok\n"};
    }
    if (g_str_equal(path, "/readyz")) {
        return readiness(estate);
    }
    return (Page){"404 Not Found",
                  "This port serves /healthz and /readyz. The dashboard and /metrics are not supported yet.\n"};
}

/* Only the request's first line matters. */
static Page page_for(const Estate *estate, const char *request)
{
    g_auto(GStrv) words = g_strsplit(request, " ", 3);

    if (g_strv_length(words) < 3 || !g_str_has_prefix(words[2], "HTTP/1.")) {
        return (Page){"400 Bad Request", "This port speaks plain HTTP/1.\n"};
    }
    if (!g_str_equal(words[0], "GET") && !g_str_equal(words[0], "HEAD")) {
        return (Page){"405 Method Not Allowed", "This port is read-only.\n"};
    }
    return page_at(estate, g_strdelimit(words[1], "?", '\0'));
}

/* Returns false until enough of the request has come. */
static bool answer(const Visitor *visitor, struct evbuffer *input)
{
    const size_t length = MIN(evbuffer_get_length(input), REQUEST_MAX_BYTES);
    g_autofree char *request = g_strndup((const char *)evbuffer_pullup(input, (ev_ssize_t)length), length);
    const bool is_whole = strstr(request, "\n\r\n") != NULL || strstr(request, "\n\n") != NULL;

    if (!is_whole && length < REQUEST_MAX_BYTES) {
        return false;
    }
    const Page page = is_whole ? page_for(visitor->estate, request)
                               : (Page){"431 Request Header Fields Too Large", "The request is too long.\n"};
    evbuffer_add_printf(bufferevent_get_output(visitor->connection),
                        "HTTP/1.1 %s\r\nAllow: GET, HEAD\r\nConnection: close\r\n"
                        "Content-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n\r\n%s",
                        page.status, strlen(page.text), g_str_has_prefix(request, "HEAD ") ? "" : page.text);
    return true;
}

static void on_readable(struct bufferevent *connection, void *context)
{
    Visitor *visitor = context;
    struct evbuffer *input = bufferevent_get_input(connection);

    if (!visitor->is_answered && answer(visitor, input)) {
        visitor->is_answered = true;
        bufferevent_disable(connection, EV_READ);
    }
    if (visitor->is_answered) {
        evbuffer_drain(input, evbuffer_get_length(input));
    }
}

/* Closing with input unread would reset the connection, and might lose the answer. So the client closes first. */
static void on_written(struct bufferevent *connection, void *context G_GNUC_UNUSED)
{
    shutdown(bufferevent_getfd(connection), SHUT_WR);
    bufferevent_enable(connection, EV_READ);
}

static void end_visit(void *context, const GError *cause G_GNUC_UNUSED)
{
    Visitor *visitor = context;

    bufferevent_free(visitor->connection);
    lobby_leave(visitor->place);
    g_free(visitor);
}

static void on_event(struct bufferevent *connection G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *context)
{
    end_visit(context, NULL);
}

static void on_accept(void *context, evutil_socket_t fd, const char *address)
{
    const Http *http = context;
    Visitor *visitor = g_new(Visitor, 1);

    *visitor = (Visitor){http->estate, bufferevent_socket_new(http->estate->loop, fd, BEV_OPT_CLOSE_ON_FREE),
                         lobby_enter(http->lobby, address, visitor), false};
    bufferevent_setcb(visitor->connection, on_readable, on_written, on_event, visitor);
    bufferevent_enable(visitor->connection, EV_READ);
}

Http *http_open(Estate *estate, GError **error)
{
    g_autofree Http *http = g_new(Http, 1);

    http->estate = estate;
    http->listener = listener_open(estate->loop, &estate->config->http, on_accept, http, error);
    if (http->listener == NULL) {
        return NULL;
    }
    http->lobby = lobby_new(estate->loop, MAX_CONNECTIONS, CONNECTION_MS, end_visit);
    return g_steal_pointer(&http);
}

void http_free(Http *http)
{
    listener_free(http->listener);
    lobby_free(http->lobby);
    g_free(http);
}
