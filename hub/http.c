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

static void on_probe(struct evhttp_request *request, void *context G_GNUC_UNUSED)
{
    reply(request, HTTP_OK, "ok\n");
}

static void on_other(struct evhttp_request *request, void *context G_GNUC_UNUSED)
{
    reply(request, HTTP_NOTFOUND,
          "This port serves /healthz and /readyz. The dashboard and /metrics are not supported yet.\n");
}

struct evhttp *http_open(Loop *loop, const Config *config, GError **error)
{
    g_autoptr(GPtrArray) listeners = listeners_open(loop, config, &config->http, "hub.http", error);

    if (listeners == NULL) {
        return NULL;
    }
    struct evhttp *http = evhttp_new(loop);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, HEADERS_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_SECONDS);
    evhttp_set_cb(http, "/healthz", on_probe, NULL);
    evhttp_set_cb(http, "/readyz", on_probe, NULL);
    evhttp_set_gencb(http, on_other, NULL);
    while (listeners->len > 0) {
        evhttp_bind_listener(http, g_ptr_array_steal_index(listeners, 0));
    }
    return http;
}
