/* Makes schema changes safe where DDL commits by itself. A change has two parts.
 *
 * What only adds something runs *before* the transaction, under a temporary name. It disturbs no earlier change, and
 * can be repeated. If rows have been written already, they are rolled back and replayed.
 *
 * What renames or removes something is *pending*. It is recorded in the commit that moves the position, and runs after
 * that, or after the next start. Until then, rows are written under the current names of the table's layout. */
#pragma once

#include "target/sql/session/sql_target.h"

/* Just before the commit. Records the pending steps, or runs them if DDL can be rolled back. */
MUST_CHECK bool sql_pending_ddl_record(SqlTarget *target, GError **error);
/* After the commit. Runs the steps that it has recorded. No I/O if there are none. */
MUST_CHECK bool sql_pending_ddl_run(SqlTarget *target, GError **error);
/* After the position is read. Runs the steps that an earlier connection has left. */
MUST_CHECK bool sql_pending_ddl_resume(SqlTarget *target, GError **error);
/* Forgets the steps that are not recorded. NULL is allowed. */
void sql_pending_ddl_free(SqlPendingDdl *pending);
