/* A target evaluates a `map` under the pinned lc_monetary, whose money has cents. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Adds a fault if a formula, whose names must be filled in, computes with money that has another unit on the source.
 * Fails only if that cannot be asked. */
MUST_CHECK bool money_maps_check(Database *database, const Pb__Table *table, GPtrArray *faults, GError **error);
