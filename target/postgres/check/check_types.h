/* What a load would find when it sees to the types, extensions and generated columns of a source's tables. Read-only.
 */
#pragma once

#include "target/postgres/check/check_tables.h"

/* `targets` has a Target for each of the outline's tables that exists, in order. Fails only if the connection does. */
MUST_CHECK bool check_types(const TargetCheck *check, const SourceSummary *summary, const GPtrArray *relations,
                            GError **error);
