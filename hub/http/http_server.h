/* The hub's read-only HTTP port. A connection carries one request, and lasts a bounded time. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct HttpServer HttpServer;

HttpServer *http_server_open(HubState *hub, GError **error);
void http_server_free(HttpServer *http);
