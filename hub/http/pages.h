/* What the hub's HTTP port serves: the dashboard, /metrics, /healthz, and /readyz, which fails while a source cannot be
 * routed. On the loop's thread. */
#pragma once

#include "hub/state/hub_state.h"

#include <event2/http.h>

typedef struct Pages Pages;

/* Borrows both. Keeps the dashboard's history from now on. */
Pages *pages_new(HubState *hub);
void pages_free(Pages *pages);

/* Answers the request, and has its connection closed. `context` is the Pages. */
void pages_serve(struct evhttp_request *request, void *context);
