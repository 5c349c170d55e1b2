/* A source may be the target of another hub. A spoke needs to know that, to refuse a loop (spoke/cycle_check.h). */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Sets the upstreams of each of the plan's tables that a spoke's ledger in this database has. */
MUST_CHECK bool upstream_read(Database *database, Pb__Plan *plan, GError **error);
