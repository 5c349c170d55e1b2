/* Gives a driver's socket keepalives. Without them, a statement waits for hours if the network goes silent. A time
 * limit would not do, because a statement may rightly take hours.
 *
 * ODBC neither shows the socket nor has a setting for this. So it is found among those that the process has opened
 * while the driver connected. One that another thread has opened meanwhile gets the same keepalives, unless it has its
 * own. */
#pragma once

#include <glib.h>

/* Call it before connecting. */
GHashTable *odbc_sockets_list(void);
/* Call it afterwards, with that list. */
void odbc_sockets_keep_alive(GHashTable *earlier);
