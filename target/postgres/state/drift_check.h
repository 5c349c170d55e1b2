/* Finds changes that can make a live table differ from the source without any change to its rows. Such a table needs a
 * load. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* For a cut that is new to the target: the next commit checks the source's dependencies in its plan. No I/O. */
void drift_check_expect_dependencies(Target *target, const Pb__Plan *plan);
/* Checks the tables that the PgTarget has marked as due: their composite types, what their generated and money columns
 * depend on, and restore_guard.h. Sets `*has_changed` if a table needs a load. Begins no transaction. */
MUST_CHECK bool drift_check(Target *target, bool *has_changed, GError **error);
