/* To the hub, a spoke like any other: it connects with its own certificate, takes the first load of one source, applies
 * its changes, acknowledges and reports. A gap in the trail stops it, so that a second load cannot hide a loss. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Client Client;

/* On the loop's thread. Borrows `config` and `name`. */
Client *client_start(Loop *loop, const Config *config, const char *name);
/* Stops it, and prints what it holds as replica_print() does. */
void client_finish(Client *client);
