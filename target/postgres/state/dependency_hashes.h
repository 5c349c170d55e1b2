/* Stores, for each live table, hashes of what its generated and money columns depend on, on the source and on the
 * target. Once one changes, rows may have been computed in two different ways, so the table needs a load. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* For a cut that is new to the target: the next commit checks the source's dependencies in its plan. No I/O. */
void dependency_hashes_expect(Target *target, const Pb__Plan *plan);
/* Sets `*has_changed` if a table needs a load. `labels` is as for HAS_LABEL_IN(). */
MUST_CHECK bool dependency_hashes_check(Target *target, const char *labels, bool *has_changed, GError **error);
