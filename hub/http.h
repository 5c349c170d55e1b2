/* The hub's read-only HTTP port. A connection carries one request, and lasts a bounded time. */
#pragma once

#include "hub/estate.h"
#include "hub/warden.h"

typedef struct Http Http;

Http *http_open(Estate *estate, Warden *warden, GError **error);
void http_free(Http *http);
