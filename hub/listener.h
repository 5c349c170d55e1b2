/* Listening sockets: one for each address that a configured name has. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#include <event2/listener.h>

/* Returns an array that owns its evconnlisteners, which accept nothing until they are given a callback. `key` names the
 * setting, for messages. */
GPtrArray *listeners_open(Loop *loop, const Config *config, const ConfigAddress *address, const char *key,
                          GError **error);
