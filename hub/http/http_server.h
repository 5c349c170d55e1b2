/* The hub's read-only HTTP port: the dashboard, /metrics, /healthz, and /readyz, which fails while a source cannot be
 * routed. A connection carries one request, and lasts a limited time. For the event loop's thread. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct HttpServer HttpServer;

HttpServer *http_server_open(HubState *hub, GError **error);
void http_server_free(HttpServer *http);
