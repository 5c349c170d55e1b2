/* A web page can point its own name at 127.0.0.1, and then read through its visitor's browser what only that host was
 * meant to see. Its requests still bear that name. */
#pragma once

#include "config/config.h"

#include <event2/http.h>

/* Whether the request came to a loopback address, under a name that is not known to be the hub's. Elsewhere the hub
 * cannot know all its names. */
bool host_is_foreign(const Config *config, struct evhttp_request *request);
