/* Makes schema changes safe where DDL commits by itself. A change has two parts.
 *
 * What only adds something runs *before* the transaction, under a temporary name. It disturbs no earlier change, and
 * can be repeated. If rows have been written already, they are rolled back and replayed.
 *
 * What renames or removes something is *pending*. It is recorded in the commit that moves the position, and runs after
 * that, or after the next start. Until then, rows are written under the current names of the table's layout. */
#pragma once

#include "target/sql/session/sql_target.h"

typedef enum {
    DROP_BY_SPOKE,
    DROP_BY_OPERATOR, /* the object is the site's: only `ddl: stop` asks for it to go */
} SqlDropKind;

/* The commit gives the table of that label the names and indexes of its layout. */
void sql_pending_ddl_follow_layout(SqlTarget *target, const char *label);
/* `table` and `column` are current names. A NULL `column` means the table itself. `label` is for messages. */
void sql_pending_ddl_drop(SqlTarget *target, const char *label, const char *table, const char *column,
                          SqlDropKind kind);
bool sql_pending_ddl_drops(const SqlTarget *target, const char *table, const char *column);
/* Whether the commit drops the table that has this name now, or gives it another. */
bool sql_pending_ddl_frees_name(const SqlTarget *target, const char *table);
/* The commit drops the new tables of loads that never committed. */
void sql_pending_ddl_drop_leftovers(SqlTarget *target);

/* Just before the commit. Records the pending steps, or runs them if DDL can be rolled back and is allowed.
 * Fails if rows have been rolled back. */
MUST_CHECK bool sql_pending_ddl_record(SqlTarget *target, GError **error);
/* After the commit. Runs the steps that it has recorded. No I/O if there are none. */
MUST_CHECK bool sql_pending_ddl_run(SqlTarget *target, GError **error);
/* After the position is read. Runs the steps that an earlier connection has left. */
MUST_CHECK bool sql_pending_ddl_resume(SqlTarget *target, GError **error);
/* Another source gives up a table's name with its commit, but the table keeps it until the steps have run. Fails with
 * ERROR_PROBLEM until then. Call it before looking that name up in the catalog. */
MUST_CHECK bool sql_pending_ddl_check_released(SqlTarget *target, const char *table, GError **error);
/* Forgets the steps that are not recorded. NULL is allowed. */
void sql_pending_ddl_free(SqlPendingDdl *pending);
