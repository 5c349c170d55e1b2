/* Capture's side of its connections to the hubs. Each hub gets the reports and the trail, and may ask for marks. Only
 * the active hub may ask for anything else, except that the standby may ask for a fill of its row store. Runs on the
 * loop's thread. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/hub_requests.h"
#include "net/agent_runner.h"

#include <stdatomic.h>

typedef struct HubConnections HubConnections;

/* Borrows everything. */
/* While a reload removes the source, and afterwards, `*is_removed` is set. The runner is restarted when that changes.
 */
HubConnections *hub_connections_new(Loop *loop, const Config *config, const CaptureContext *capture, Runner *runner,
                                    HubRequests *requests, atomic_bool *is_removed);
void hub_connections_free(HubConnections *hubs);
