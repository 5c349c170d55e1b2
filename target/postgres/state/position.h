/* Reads the target's position, and commits a new one together with the rows. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Creates the schema trailhub if it is missing. If a commit of an earlier connection is still under way, this waits for
 * it. Fails with ERROR_PROBLEM while a dump is being restored. If one was restored over the target state, every table
 * needs a load. */
MUST_CHECK bool position_read(Target *target, GError **error);
/* As the driver's commit(). It also fails with ERROR_RETRY, after the commit, if drift_check() has found a change. */
MUST_CHECK bool position_commit(Target *target, const Position *position, const Heartbeat *heartbeat, GError **error);
