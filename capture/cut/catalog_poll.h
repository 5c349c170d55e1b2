/* Reads the plan from the source's catalog. That finds new and dropped tables, and without the event trigger every
 * schema change. */
#pragma once

#include "capture/cut/cutter.h"

/* Prepares new tables and partitions, queues a cut if the plan differs from the cutter's, and sets `poll_due_ms`. */
MUST_CHECK bool catalog_poll(Cutter *cutter, GError **error);
/* Only reads the plan for `spec`. `catalog` is the cutter's connection, or one that is in a snapshot. */
Pb__Plan *catalog_poll_read_plan(Cutter *cutter, Database *catalog, const Pb__Spec *spec, GError **error);
