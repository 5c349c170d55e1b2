/* The hub's read-only HTTP port. A connection carries one request, and lasts a bounded time. */
#pragma once

#include "hub/estate.h"

typedef struct Http Http;

/* Serves /healthz, and /readyz, which fails while a source cannot be routed. */
Http *http_open(Estate *estate, GError **error);
void http_free(Http *http);
