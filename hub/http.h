/* The hub's read-only HTTP port. */
#pragma once

#include "hub/estate.h"

#include <event2/http.h>

/* Serves /healthz, and /readyz, which fails while a source cannot be routed. Free it with evhttp_free(). */
struct evhttp *http_open(Estate *estate, GError **error);
