/* The hub's side of `trailhub reload`. Each capture concerned first checks the new configuration against its source. If
 * none objects, they prepare the tables that it adds, and those of removed sources unprepare them. Only then does the
 * hub use it. The rules change at a later cut.
 *
 * A hub that starts with a changed configuration also has the captures prepare, but it cannot refuse the change. */
#pragma once

#include "hub/state/hub_state.h"

/* Replaces a reload that is running, unless this is a dry run. `conn` is NULL for a signal. */
void reload_start(HubState *hub, Connection *conn, bool dry_run);
void reload_take_assessment(HubSource *source, Pb__Assessment *assessment);
void reload_review(HubState *hub);

/* For PairHost. */
MUST_CHECK bool reload_check_file(HubState *hub, uint64_t digest, GError **error);
void reload_follow(HubState *hub);
