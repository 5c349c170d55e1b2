#include "hub/http/pages.h"

#include "base/clock.h"
#include "hub/http/dashboard.css.h"
#include "hub/http/dashboard.h"
#include "hub/http/dashboard.html.h"
#include "hub/http/dashboard.js.h"
#include "hub/http/host_check.h"
#include "hub/http/metrics.h"
#include "hub/status/status.h"

#include <event2/buffer.h>
#include <time.h>

#define PLAIN "text/plain; charset=utf-8"
#define POLICY                                                                                                      \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; " \
    "form-action 'none'; frame-ancestors 'none'"

/* Anyone who reaches the port may ask, and the loop has changes to ship. */
enum {
    BUDGET_PERIOD_MS = 1000,
    BUDGET_US = 250000,
    HTTP_MISDIRECTED = 421
};

struct Pages {
    HubState *hub;
    DashboardHistory *history;
    Alarm *next_point;
    int64_t period_ends_ms;
    int64_t spent_us; /* of the processor's time, in that period */
};

/* Has either a text, or a function that makes one. */
typedef struct {
    const char *path;
    const char *type;
    const char *text;
    char *(*make)(const Pages *pages, const char *query);
} HttpPage;

static void record_point(void *context)
{
    Pages *pages = context;
    g_autoptr(Pb__Status) status = status_make_public(pages->hub);

    dashboard_history_record(pages->history, status);
    alarm_set(pages->next_point, HISTORY_STEP_MS);
}

Pages *pages_new(HubState *hub)
{
    Pages *pages = g_new(Pages, 1);

    *pages = (Pages){hub, dashboard_history_new(), .next_point = alarm_new(hub->loop, record_point, pages)};
    /* Agents need a moment to connect, which is no outage. */
    alarm_set(pages->next_point, HISTORY_STEP_MS / 3);
    return pages;
}

void pages_free(Pages *pages)
{
    alarm_free(pages->next_point);
    dashboard_history_free(pages->history);
    g_free(pages);
}

static char *make_metrics(const Pages *pages, const char *query G_GNUC_UNUSED)
{
    g_autoptr(Pb__Status) status = status_make_public(pages->hub);
    return metrics_of(status);
}

static char *make_overview(const Pages *pages, const char *query G_GNUC_UNUSED)
{
    g_autoptr(Pb__Status) status = status_make_public(pages->hub);
    return dashboard_overview(status);
}

static char *make_history(const Pages *pages, const char *query)
{
    return dashboard_charts(pages->history, query != NULL ? query : "");
}

static const HttpPage *find_page(const char *path)
{
    static const HttpPage pages[] = {
        {"/", "text/html; charset=utf-8", DASHBOARD_HTML, NULL},
        {"/dashboard.css", "text/css; charset=utf-8", DASHBOARD_CSS, NULL},
        {"/dashboard.js", "text/javascript; charset=utf-8", DASHBOARD_JS, NULL},
        {"/overview.json", "application/json", NULL, make_overview},
        {"/history.json", "application/json", NULL, make_history},
        {"/metrics", METRICS_CONTENT_TYPE, NULL, make_metrics},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        if (g_strcmp0(pages[i].path, path) == 0) {
            return &pages[i];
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

static void serve_readiness(const HubState *hub, struct evhttp_request *request)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        if (hub->sources[i].routing.failure != NULL) {
            reply(request, HTTP_SERVUNAVAIL, PLAIN, "a source cannot be routed: see trailhub status\n");
            return;
        }
    }
    reply(request, HTTP_OK, PLAIN, "ok\n");
}

static int64_t processor_us(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static void serve_made(Pages *pages, const HttpPage *page, struct evhttp_request *request)
{
    if (clock_ms() >= pages->period_ends_ms) {
        pages->period_ends_ms = clock_ms() + BUDGET_PERIOD_MS;
        pages->spent_us = 0;
    }
    if (pages->spent_us >= BUDGET_US) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Retry-After", "1");
        reply(request, HTTP_SERVUNAVAIL, PLAIN, "the hub is asked too often: try again in a second\n");
        return;
    }
    const int64_t before_us = processor_us();
    g_autofree char *text = page->make(pages, evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)));
    reply(request, HTTP_OK, page->type, text);
    pages->spent_us += processor_us() - before_us;
}

void pages_serve(struct evhttp_request *request, void *context)
{
    Pages *pages = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const HttpPage *page = find_page(path);

    if (g_strcmp0(path, "/healthz") == 0) {
        reply(request, HTTP_OK, PLAIN, "ok\n");
    } else if (g_strcmp0(path, "/readyz") == 0) {
        serve_readiness(pages->hub, request);
    } else if (page == NULL) {
        reply(request, HTTP_NOTFOUND, PLAIN, "this port serves /, /metrics, /healthz and /readyz\n");
    } else if (host_is_foreign(pages->hub->config, request)) {
        reply(request, HTTP_MISDIRECTED, PLAIN,
              "on loopback, the hub answers only to localhost, an IP address, or a name in hub.http or hub.address\n"
              "hint: have a proxy send `Host: localhost`\n");
    } else if (page->text != NULL) {
        reply(request, HTTP_OK, page->type, page->text);
    } else {
        serve_made(pages, page, request);
    }
}
