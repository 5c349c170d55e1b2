/* Has spokes load tables afresh. */
#pragma once

#include "hub/estate.h"

/* Whether the hub knows enough to ask: each source's tables, and a link to each of `spokes`, an array of HubSpoke. */
bool resync_is_possible(const Estate *estate, const GPtrArray *spokes);
/* Asks for the tables that `request` names, or for all. Fails with ERROR_CONFIG, and asks nothing, if one is unknown.
 */
MUST_CHECK bool resync_ask(const Estate *estate, const GPtrArray *spokes, const Pb__Wait *request, GError **error);
