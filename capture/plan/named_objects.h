/* A value of regclass or a like type is an OID that is sent as a name. So a rename or a drop of its object changes the
 * row's text without a word in the log. A table with such values is read whenever the names in their catalogs have
 * changed, and must be loaded if it names other objects than at its last reading. */
#pragma once

#include "capture/plan/table_resolver.h"

/* Fills in the plan's named objects. */
MUST_CHECK bool named_objects_read(const ResolverInput *input, Pb__Plan *plan, GError **error);
/* Whether the values that spokes have of that table may be out of date. `before` may be NULL. */
bool named_objects_have_changed(const Pb__Plan *before, const Pb__Plan *plan, uint32_t oid);
