/* Keeps one link to the hub: dials, and dials again with back-off for as long as it lives. It also stores the renewals
 * of its certificate that the hub sends, and answers for an agent's recent events. On the loop's thread. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct Dialer Dialer;

/* `handlers->closed` is called for each try that ends, with a NULL link if none could be begun; its cause names the
 * hub. An agent's dialer logs each new cause; the operator's logs nothing, and tries more often. The
 * configuration and the handlers must outlive the dialer. No handler may free it. */
Dialer *dialer_new(Loop *loop, const Config *config, const Identity *identity, const ConnectionHandlers *handlers,
                   void *context);
/* Without a certificate, to the hub that has that key. Borrows `pin`. */
Dialer *dialer_new_guest(Loop *loop, const Config *config, const Pin *pin, const ConnectionHandlers *handlers,
                         void *context);
void dialer_free(Dialer *dialer);
