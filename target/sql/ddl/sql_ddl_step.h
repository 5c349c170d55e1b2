/* Runs one pending step of a schema change. It first looks at the catalog, so a step that has just run may run again.
 */
#pragma once

#include "proto/sql_layout.pb-c.h"
#include "target/sql/session/sql_target.h"

/* Needs the lock of sql_ddl_session.h if DDL commits by itself. With `ddl: stop`, fails until the operator has made the
 * change. */
MUST_CHECK bool sql_ddl_step_run(SqlTarget *target, const Pb__SqlDdlStep *step, GError **error);
