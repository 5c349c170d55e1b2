/* Runs DDL statements on a SQL target. `subject` is the label of the table that they are for.
 *
 * Where DDL commits by itself, the position cannot fence it. So it runs under a lock, and after a commit that changes
 * nothing but fences every other agent. An agent that is fenced already fails at that commit. */
#pragma once

#include "target/sql/session/sql_target.h"

typedef struct SqlDdlLock SqlDdlLock;

/* No transaction may be open on the connection. Fails with ERROR_RETRY if another agent has the lock, or has committed.
 */
SqlDdlLock *sql_ddl_lock(SqlTarget *target, GError **error);
void sql_ddl_unlock(SqlDdlLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlDdlLock, sql_ddl_unlock)

/* Needs the lock if DDL commits by itself. Fails with ERROR_PROBLEM if the target refuses a statement. With `ddl:
 * stop`, fails with the statements as hints. `table` is quoted, for a hint. */
MUST_CHECK bool sql_ddl_run(SqlTarget *target, const char *subject, const char *table, const GPtrArray *statements,
                            GError **error);
/* The same for statements that rows do not depend on: a refusal is only logged. */
MUST_CHECK bool sql_ddl_try(SqlTarget *target, const char *subject, const GPtrArray *statements, GError **error);

/* What happens to the rows that have been written, if DDL would commit them. */
typedef enum {
    WRITTEN_ROWS_REPLAY, /* they are rolled back, and `needs_replay` is set: no more are written, and the commit fails
                          */
    WRITTEN_ROWS_COMMIT, /* they are whole tables of a load, and are committed in place */
} WrittenRows;

/* Runs statements that must precede the rows which follow. They must do no harm if the transaction never commits. Takes
 * the lock itself. */
MUST_CHECK bool sql_ddl_run_early(SqlTarget *target, const char *subject, const char *table,
                                  const GPtrArray *statements, WrittenRows written, GError **error);

/* Commits on the connection, and leaves the position and all that is only in memory as they are. */
MUST_CHECK bool sql_ddl_commit(SqlTarget *target, GError **error);

/* Whether something new may get its final name at once. Otherwise it would look like the site's after a kill. */
static inline bool sql_ddl_may_use_final_name(const SqlTarget *target)
{
    return !target->dialect->ddl->commits_by_itself || target->base.options->halts_on_ddl;
}
