/* Has a spoke load tables afresh. */
#pragma once

#include "hub/state/hub_state.h"

/* Whether the hub knows each source's tables. */
bool resync_is_possible(const HubState *hub);
/* Asks the spoke at the other end of `link` for the tables that `request` names, or for all. Fails with ERROR_CONFIG,
 * and asks nothing, if one is unknown. */
MUST_CHECK bool resync_ask(const HubState *hub, Connection *conn, const Pb__Wait *request, GError **error);
/* Fails if the spoke or a capture is paused: the tables would take no changes, and no load would come. */
MUST_CHECK bool resync_check_holds(const HubState *hub, const char *spoke, GError **error);

/* Whether the spoke has stopped on a row. If only a poll finds a schema change, rows that rest on a rewrite, a new enum
 * label or a dropped constraint come before the word of it. */
bool resync_may_mend(const HubSource *source, const Subscriber *feed);
/* And that table has changed or gone, further on in its trail. */
bool resync_would_mend(const HubSource *source, const Subscriber *feed);
/* Has each such spoke load that table. */
void resync_review(const HubSource *source);
