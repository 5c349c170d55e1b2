/* pg_upgrade makes the catalog anew. A plan notices changes by the versions of the catalog's rows, so every table would
 * seem to have changed, and would be copied again. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Gives `plan`, from the old server, the versions of `present`, from the new one. Its column and load hashes stay as
 * they are. What the transaction `slot_xmin` or a later one has changed keeps its old version, so the stream and the
 * next poll find that change as they find any other. */
MUST_CHECK bool plan_versions_renew(Database *database, Pb__Plan *plan, const Pb__Plan *present, uint32_t slot_xmin,
                                    GError **error);
