/* A value of regclass or a similar type is an OID, but it is sent as a name. So renaming or dropping the object changes
 * the row's text, and the log shows nothing. A table with such values is scanned whenever names in the catalog have
 * changed. If its values now read differently, it needs to be copied. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Fills in the plan's named objects. */
MUST_CHECK bool named_objects_read(const ResolverInput *input, Pb__Plan *plan, GError **error);
/* Whether the values that spokes have of that table may be out of date. `before` may be NULL. */
bool named_objects_have_changed(const Pb__Plan *before, const Pb__Plan *plan, uint32_t oid);
