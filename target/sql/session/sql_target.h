/* What the parts of the SQL driver share: the connection, and the details of the last failure.
 *
 * A transaction of the Target begins on the connection only with its first write. Until the commit, table states and
 * the later steps of a schema change are only in memory. So DDL that commits by itself can run while no row is written.
 */
#pragma once

#include "target/sql/client/sql_connection.h"
#include "target/target.h"

typedef struct SqlTableStates SqlTableStates;
typedef struct SqlPendingDdl SqlPendingDdl;

typedef struct {
    Target base;
    SqlConnection *connection;
    const Dialect *dialect;
    ChangeId failed_change;
    bool needs_replay; /* see TargetFailure */
    int64_t commits;   /* as stored with the position; each commit adds one */
    /* Each is NULL until the module that owns it needs it. */
    SqlTableStates *states;
    SqlPendingDdl *pending_ddl;
} SqlTarget;

static inline SqlTarget *sql_target(Target *target)
{
    return (SqlTarget *)target;
}

/* It borrows both. */
SqlTarget sql_target_on(SqlConnection *connection, TargetOptions *options);

/* Begins the transaction on the connection, unless it has begun. */
MUST_CHECK bool sql_target_begin_writing(SqlTarget *target, GError **error);
/* The same, and then sql_execute(). */
MUST_CHECK bool sql_target_write(SqlTarget *target, const SqlStatement *statement, int64_t *found, GError **error);
