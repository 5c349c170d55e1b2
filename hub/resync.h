/* Has a spoke load tables afresh. */
#pragma once

#include "hub/estate.h"

/* Whether the hub knows each source's tables. */
bool resync_is_possible(const Estate *estate);
/* Asks the spoke at the other end of `link` for the tables that `request` names, or for all. Fails with ERROR_CONFIG,
 * and asks nothing, if one is unknown. */
MUST_CHECK bool resync_ask(const Estate *estate, Link *link, const Pb__Wait *request, GError **error);
/* Fails if the spoke or a capture is paused: the tables would take no changes, and no load would come. */
MUST_CHECK bool resync_check_holds(const Estate *estate, const char *spoke, GError **error);
