/* The hub's read-only HTTP port. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#include <event2/http.h>

/* Serves /healthz and /readyz, from the loop. Open it once the hub accepts links; free it with evhttp_free(). */
struct evhttp *http_open(Loop *loop, const Config *config, GError **error);
