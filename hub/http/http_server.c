#include "hub/http/http_server.h"

#include "base/clock.h"
#include "hub/http/dashboard.css.h"
#include "hub/http/dashboard.h"
#include "hub/http/dashboard.html.h"
#include "hub/http/dashboard.js.h"
#include "hub/http/metrics.h"
#include "hub/net/connection_limit.h"
#include "hub/net/listener.h"
#include "hub/status/status.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <time.h>

#define PLAIN "text/plain; charset=utf-8"
#define POLICY                                                                                                      \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; " \
    "form-action 'none'; frame-ancestors 'none'"

enum {
    REQUEST_MAX_BYTES = 16 << 10,
    MAX_CONNECTIONS = 128,
    CONNECTION_MS = 10000,
    /* Anyone who reaches the port may ask. So pages get only part of the event loop's time. */
    BUDGET_PERIOD_MS = 1000,
    BUDGET_US = 250000,
    HTTP_MISDIRECTED = 421
};

struct HttpServer {
    HubState *hub;
    struct evhttp *server;
    ConnectionLimit *limit;
    DashboardHistory *history;
    Alarm *next_point;
    int64_t period_ends_ms;
    int64_t spent_us; /* processor time in that period */
};

/* libevent's server limits neither the number of its connections nor their time, so we keep a reference to each. */
typedef struct {
    struct bufferevent *connection;
    LimitEntry *entry;
} HttpClient;

/* A fixed text, or a view of the status. With neither, it is the history for the charts. */
typedef struct {
    const char *path;
    const char *type;
    const char *text;
    char *(*format)(const Pb__Status *status);
} HttpPage;

static void record_point(void *context)
{
    HttpServer *http = context;
    g_autoptr(Pb__Status) status = status_make_public(http->hub);

    dashboard_history_record(http->history, status);
    alarm_set(http->next_point, HISTORY_STEP_MS);
}

static const HttpPage *find_page(const char *path)
{
    static const HttpPage all[] = {
        {"/", "text/html; charset=utf-8", DASHBOARD_HTML, NULL},
        {"/dashboard.css", "text/css; charset=utf-8", DASHBOARD_CSS, NULL},
        {"/dashboard.js", "text/javascript; charset=utf-8", DASHBOARD_JS, NULL},
        {"/overview.json", "application/json", NULL, dashboard_overview},
        {"/history.json", "application/json", NULL, NULL},
        {"/metrics", METRICS_CONTENT_TYPE, NULL, metrics_of},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (g_strcmp0(all[i].path, path) == 0) {
            return &all[i];
        }
    }
    return NULL;
}

static void reply(struct evhttp_request *request, int status, const char *type, const char *text)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Content-Security-Policy", POLICY);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    }
    evhttp_send_reply(request, status, NULL, NULL);
}

static int64_t processor_us(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static void serve_generated(HttpServer *http, const HttpPage *page, struct evhttp_request *request)
{
    if (clock_ms() >= http->period_ends_ms) {
        http->period_ends_ms = clock_ms() + BUDGET_PERIOD_MS;
        http->spent_us = 0;
    }
    if (http->spent_us >= BUDGET_US) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Retry-After", "1");
        reply(request, HTTP_SERVUNAVAIL, PLAIN, "the hub gets too many requests: try again in a second\n");
        return;
    }
    const int64_t before_us = processor_us();
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    g_autoptr(Pb__Status) status = page->format != NULL ? status_make_public(http->hub) : NULL;
    g_autofree char *text =
        status != NULL ? page->format(status) : dashboard_charts(http->history, query != NULL ? query : "");
    reply(request, HTTP_OK, page->type, text);
    http->spent_us += processor_us() - before_us;
}

static bool came_to_loopback(struct evhttp_request *request)
{
    const int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } own = {.v6 = {0}};
    socklen_t length = sizeof own;

    if (getsockname(fd, &own.any, &length) != 0) {
        return true;
    }
    if (own.any.sa_family == AF_INET) {
        return ntohl(own.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *v6 = &own.v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

/* Guards against DNS rebinding. A web page can point its own name at 127.0.0.1, and then read this port through its
 * visitor's browser. Those requests still have the page's name as their host. On other addresses than loopback, the hub
 * cannot know all its names. */
static bool host_is_foreign(const Config *config, struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    const char *const names[] = {"localhost", config->http.host, config->hubs.addresses[0].host,
                                 config->hubs.addresses[config->hubs.count - 1].host};

    /* A browser always sends a host, and puts only an IPv6 address in brackets. */
    if (host == NULL || host[0] == '[' || g_hostname_is_ip_address(host)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(host, names[i]) == 0) {
            return false;
        }
    }
    return came_to_loopback(request);
}

static void serve(struct evhttp_request *request, void *context)
{
    HttpServer *http = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const HttpPage *page = find_page(path);
    bool is_routing = true;

    for (size_t i = 0; i < http->hub->source_count; i++) {
        is_routing &= http->hub->sources[i]->routing.failure == NULL;
    }
    if (g_strcmp0(path, "/readyz") == 0 && !is_routing) {
        reply(request, HTTP_SERVUNAVAIL, PLAIN, "a source cannot be routed: see trailhub status\n");
    } else if (g_strcmp0(path, "/healthz") == 0 || g_strcmp0(path, "/readyz") == 0) {
        reply(request, HTTP_OK, PLAIN, "ok\n");
    } else if (page == NULL) {
        reply(request, HTTP_NOTFOUND, PLAIN, "this port serves /, /metrics, /healthz and /readyz\n");
    } else if (host_is_foreign(http->hub->config, request)) {
        reply(request, HTTP_MISDIRECTED, PLAIN,
              "on loopback, the hub answers only to localhost, an IP address, or a name in hub.http or hub.address\n"
              "hint: have a proxy send `Host: localhost`\n");
    } else if (page->text != NULL) {
        reply(request, HTTP_OK, page->type, page->text);
    } else {
        serve_generated(http, page, request);
    }
}

/* The server ignores this event if it has already finished with the connection. */
static void close_client(void *context, const GError *cause G_GNUC_UNUSED)
{
    HttpClient *client = context;

    bufferevent_trigger_event(client->connection, BEV_EVENT_READING | BEV_EVENT_EOF, 0);
    bufferevent_decref(client->connection);
    connection_limit_leave(client->entry);
    g_free(client);
}

/* The peer's address is not known yet. So when there are too many connections, simply the oldest is closed. */
static struct bufferevent *open_client(Loop *loop, void *limit)
{
    HttpClient *client = g_new(HttpClient, 1);

    *client = (HttpClient){bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE),
                           connection_limit_enter(limit, "", client)};
    bufferevent_setwatermark(client->connection, EV_READ, 0, (size_t)2 * REQUEST_MAX_BYTES);
    bufferevent_incref(client->connection);
    return client->connection;
}

HttpServer *http_server_open(HubState *hub, GError **error)
{
    g_autoptr(GPtrArray) sockets = listener_bind(hub->loop, &hub->config->http, error);

    if (sockets == NULL) {
        return NULL;
    }
    HttpServer *http = g_new(HttpServer, 1);
    *http = (HttpServer){hub, evhttp_new(hub->loop),
                         connection_limit_new(hub->loop, MAX_CONNECTIONS, CONNECTION_MS, close_client),
                         dashboard_history_new(), .next_point = alarm_new(hub->loop, record_point, http)};
    /* Agents need a moment to connect, and the charts should not show that as an outage. */
    alarm_set(http->next_point, HISTORY_STEP_MS / 3);
    evhttp_set_bevcb(http->server, open_client, http->limit);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http->server, REQUEST_MAX_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_gencb(http->server, serve, http);
    while (sockets->len > 0) {
        evhttp_bind_listener(http->server, g_ptr_array_steal_index(sockets, 0));
    }
    return http;
}

void http_server_free(HttpServer *http)
{
    connection_limit_free(http->limit);
    evhttp_free(http->server);
    alarm_free(http->next_point);
    dashboard_history_free(http->history);
    g_free(http);
}
