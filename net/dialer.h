/* Keeps a connection to the hub, and dials again with back-off whenever it is lost. Also stores renewed certificates,
 * and answers requests for an agent's recent log. Runs on the loop's thread. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct Dialer Dialer;

/* `hub` is one of the configuration's. `handlers->closed` is called after each try, with a NULL connection if none
 * could be begun. Its cause names the hub. An agent's dialer logs each new cause. The configuration and the handlers
 * must outlive the dialer, and no handler may free it. */
Dialer *dialer_new(Loop *loop, const Config *config, const ConfigAddress *hub, const Identity *identity,
                   const ConnectionHandlers *handlers, void *context);
/* For a command. Connects to the first hub without a certificate, and accepts it only if its key matches `pin`. Borrows
 * `pin`. */
Dialer *dialer_new_guest(Loop *loop, const Config *config, const Pin *pin, const ConnectionHandlers *handlers,
                         void *context);
/* Dials again now. Closes the connection, or gives up a try that is under way, and calls no handler for that. */
void dialer_redial(Dialer *dialer);
/* For a command, which may have a spoke's certificate. It logs nothing, and tries more often. Call it at once. */
void dialer_set_is_command(Dialer *dialer);
void dialer_free(Dialer *dialer);
