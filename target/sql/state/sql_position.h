/* The position, the heartbeat and the origin of a SQL target. */
#pragma once

#include "target/sql/session/sql_target.h"

extern const OriginDriver SQL_ORIGIN;

/* Creates trailhub's own tables if they are missing. Sets the target's `position` and `commits`. If a commit of an
 * earlier connection is still under way, this waits for it. */
MUST_CHECK bool sql_position_read(SqlTarget *target, GError **error);
/* Fails as that does if the target belongs to another spoke, or its state has another format. Writes nothing. */
MUST_CHECK bool sql_position_check(SqlTarget *target, GError **error);
/* Stores the position with what has been written, and commits on the connection. Fails with ERROR_RETRY if anyone else
 * has committed since this connection did. `heartbeat` may be NULL. Sets the target's `position` and `commits`. Leaves
 * all else that is only in memory as it is, and also the Target's `in_transaction`. */
MUST_CHECK bool sql_position_commit(SqlTarget *target, const Position *position, const Heartbeat *heartbeat,
                                    GError **error);
/* For a spoke that stops writing until further notice. If its target is then restored, no table needs a load for that.
 */
void sql_position_allow_restore(SqlTarget *target);
