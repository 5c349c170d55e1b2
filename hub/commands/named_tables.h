/* The tables that the operator names in a command such as `resync` or `verify`. */
#pragma once

#include "hub/state/hub_state.h"

/* Whether the hub knows each source's tables. */
bool named_tables_can_check(const HubState *hub);
/* Only after that. Fails with ERROR_CONFIG if no source has one of them. */
MUST_CHECK bool named_tables_check(const HubState *hub, Pb__TableName *const *names, size_t count, GError **error);
/* Whether the table is one of them. If none is named, each table is. */
bool named_tables_include(Pb__TableName *const *names, size_t count, const Pb__Table *table);
/* Whether that holds for any of the plan's tables with one of these labels. */
bool named_tables_include_any(Pb__TableName *const *names, size_t count, const Pb__Plan *plan, const GPtrArray *labels);
