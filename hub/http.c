#include "hub/http.h"

#include "hub/listener.h"

#include <event2/buffer.h>

enum {
    HEADERS_BYTES = 16 << 10,
    TIMEOUT_SECONDS = 10
};

static void reply(struct evhttp_request *request, int status, const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain; charset=utf-8");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    }
    evhttp_send_reply(request, status, NULL, NULL);
}

static void on_health(struct evhttp_request *request, void *context G_GNUC_UNUSED)
{
    reply(request, HTTP_OK, "ok\n");
}

static void on_ready(struct evhttp_request *request, void *context)
{
    const Estate *estate = context;
    bool is_ready = true;

    for (size_t i = 0; i < estate->source_count; i++) {
        is_ready = is_ready && estate->sources[i].failure == NULL;
    }
    reply(request, is_ready ? HTTP_OK : HTTP_SERVUNAVAIL,
          is_ready ? "ok\n" : "a source cannot be routed: see trailhub status\n");
}

static void on_other(struct evhttp_request *request, void *context G_GNUC_UNUSED)
{
    reply(request, HTTP_NOTFOUND,
          "This port serves /healthz and /readyz. The dashboard and /metrics are not supported yet.\n");
}

struct evhttp *http_open(Estate *estate, GError **error)
{
    g_autoptr(GPtrArray) listeners =
        listeners_open(estate->loop, estate->config, &estate->config->http, "hub.http", error);

    if (listeners == NULL) {
        return NULL;
    }
    struct evhttp *http = evhttp_new(estate->loop);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, HEADERS_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_SECONDS);
    evhttp_set_cb(http, "/healthz", on_health, NULL);
    evhttp_set_cb(http, "/readyz", on_ready, estate);
    evhttp_set_gencb(http, on_other, NULL);
    while (listeners->len > 0) {
        evhttp_bind_listener(http, g_ptr_array_steal_index(listeners, 0));
    }
    return http;
}
