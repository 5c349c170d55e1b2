/* Checks whether a target would accept a source's tables: those that it has, and those that a spoke would create. */
#pragma once

#include "target/postgres/check/check_context.h"

/* Holds a table's lock for at most half a second, and hardly waits for one. Fails only if the connection is lost. */
MUST_CHECK bool check_tables(const TargetCheck *check, const SourceToCheck *incoming, GError **error);
