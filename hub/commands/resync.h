/* Tells a spoke to copy tables again: for `trailhub resync`, or because it has stopped on a table that has changed. */
#pragma once

#include "hub/state/hub_state.h"

/* Asks for the tables that `request` names, or for all. If one is unknown, fails with ERROR_CONFIG and asks for
 * none. */
MUST_CHECK bool resync_ask(const HubState *hub, Connection *conn, const Pb__Wait *request, uint64_t token,
                           size_t *asked, GError **error);
/* Fails if the spoke or a capture is paused. The tables would get no changes, and no load would come. */
MUST_CHECK bool resync_check_pauses(const HubState *hub, const char *spoke, GError **error);

/* Whether the spoke has stopped on a row of some table. Without the event trigger, a row can arrive before the schema
 * change that allows it: a rewrite, a new enum label, or a dropped constraint. */
bool resync_has_failed_table(const HubSource *source, const Subscriber *subscriber);
/* Whether, in addition, a later cut shows that the table has changed or is gone. */
bool resync_would_fix(const HubSource *source, const Subscriber *subscriber);
/* Tells each such spoke to copy that table again. */
void resync_review(const HubSource *source);
