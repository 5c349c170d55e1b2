/* The position, the heartbeat and the origin of a SQL target. */
#pragma once

#include "target/sql/session/sql_target.h"

extern const OriginDriver SQL_ORIGIN;

/* Creates trailhub's own tables if they are missing. Sets the target's `position` and `commits`. */
MUST_CHECK bool sql_position_read(SqlTarget *target, GError **error);
/* Stores the position with what has been written, and commits on the connection. Fails with ERROR_RETRY if anyone else
 * has committed since this connection did. `heartbeat` may be NULL. Leaves all that is only in memory as it is, and
 * also the Target's `in_transaction`. */
MUST_CHECK bool sql_position_commit(SqlTarget *target, const Position *position, const Heartbeat *heartbeat,
                                    GError **error);
