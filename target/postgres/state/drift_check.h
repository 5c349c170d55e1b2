/* Finds changes that can make a live table differ from the source without any change to its rows. Such a table needs a
 * load. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* For the tables that the PgTarget has marked as due: looks for composite types that were altered on the target, and
 * runs the checks of restore_guard.h and dependency_hashes.h. Sets `*has_changed` if a table needs a load. Begins no
 * transaction. */
MUST_CHECK bool drift_check(Target *target, bool *has_changed, GError **error);
