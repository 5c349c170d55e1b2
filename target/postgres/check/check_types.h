/* Reports what would stop a load when it prepares types, extensions, generated columns and maps. */
#pragma once

#include "target/postgres/check/check_context.h"

/* `relations` has a PgRelation for each of the source's tables that exists. Fails only if the connection is lost. */
MUST_CHECK bool check_types(const TargetCheck *check, const SourceSummary *summary, const GPtrArray *relations,
                            GError **error);
