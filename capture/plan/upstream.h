/* A source may be the target of another hub. A spoke needs to know that, so that it can refuse to make a loop. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Sets the upstreams of each table that a spoke writes to in this database. */
MUST_CHECK bool upstream_read(Database *database, Pb__Plan *plan, GError **error);
