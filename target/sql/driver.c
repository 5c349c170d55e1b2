#include "target/sql/driver.h"

#include "base/log.h"
#include "target/sql/ddl/sql_alter.h"
#include "target/sql/ddl/sql_load.h"
#include "target/sql/ddl/sql_pending_ddl.h"
#include "target/sql/ddl/sql_rename.h"
#include "target/sql/state/sql_discards.h"
#include "target/sql/state/sql_position.h"
#include "target/sql/state/sql_state_driver.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/table/sql_table.h"
#include "target/sql/verify/sql_compare.h"
#include "target/sql/verify/sql_scan.h"
#include "target/sql/write/sql_apply.h"

static void log_warning_once(TargetOptions *options, const GError *warning)
{
    if (warning != NULL && g_strcmp0(g_datalist_get_data(&options->driver_data, "warning"), warning->message) != 0) {
        g_datalist_set_data_full(&options->driver_data, "warning", g_strdup(warning->message), g_free);
        log_error(options->who, "goes on", warning);
    }
}

static Target *open_target(TargetOptions *options, Latch *latch, GError **error)
{
    SqlConnection *connection = sql_connect(options->dsn, SQL_OPEN_TO_WRITE, latch, error);

    if (connection == NULL) {
        return NULL;
    }
    log_warning_once(options, connection->warning);
    SqlTarget *sql = g_new(SqlTarget, 1);
    *sql = sql_target_on(connection, options);
    return &sql->base;
}

/* Calls on the connection block, so no commit is on its way. */
static void close_target(Target *target, CloseMode mode)
{
    SqlTarget *sql = sql_target(target);

    /* The operator has paused the spoke. */
    if (mode == CLOSE_AND_WAIT) {
        sql_position_allow_restore(sql);
    }
    sql_pending_ddl_free(sql->pending_ddl);
    sql_table_states_free(sql->states);
    sql_disconnect(sql->connection);
    g_free(sql);
}

static bool read_position(Target *target, GError **error)
{
    SqlTarget *sql = sql_target(target);

    return sql_position_read(sql, error) && sql_table_states_load(sql, error) && sql_pending_ddl_resume(sql, error);
}

static bool begin(Target *target, GError **error G_GNUC_UNUSED)
{
    target->in_transaction = true;
    return true;
}

static bool commit(Target *target, const Position *position, const Heartbeat *heartbeat, GError **error)
{
    SqlTarget *sql = sql_target(target);

    if (!sql_pending_ddl_record(sql, error) || !sql_table_states_flush(sql, error) ||
        !sql_position_commit(sql, position, heartbeat, error) || !sql_pending_ddl_run(sql, error)) {
        return false;
    }
    target->in_transaction = false;
    return true;
}

static bool roll_back(Target *target, GError **error)
{
    SqlTarget *sql = sql_target(target);

    target->in_transaction = false;
    g_clear_pointer(&sql->pending_ddl, sql_pending_ddl_free);
    sql_table_states_undo(sql);
    return !sql->connection->in_transaction || sql_rollback(sql->connection, error);
}

static bool savepoint(Target *target, SavepointAction action, GError **error)
{
    SqlTarget *sql = sql_target(target);

    sql->failed_change = (ChangeId){0};
    return sql_target_begin_writing(sql, error) && sql_savepoint(sql->connection, action, error);
}

static bool wait_for_writes(Target *target G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool check_idle(Target *target, GError **error)
{
    return sql_check_alive(sql_target(target)->connection, error);
}

static TargetFailure last_failure(const Target *target)
{
    const SqlTarget *sql = (const SqlTarget *)target;

    return (TargetFailure){.sqlstate = sql->connection->sqlstate,
                           .change = sql->failed_change,
                           .is_aborted = sql->connection->is_aborted,
                           .needs_replay = sql->needs_replay};
}

const TargetDriver SQL_DRIVER = {
    .open = open_target,
    .close = close_target,
    .read_position = read_position,
    .begin = begin,
    .commit = commit,
    .rollback = roll_back,
    .savepoint = savepoint,
    .wait = wait_for_writes,
    .check_idle = check_idle,
    .failure = last_failure,
    .describe = sql_describe,
    .apply = sql_apply,
    .truncate = sql_truncate,
    .scan = sql_scan,
    .scan_columns = sql_scan_columns,
    .has_local_rows = sql_has_local_rows,
    .load = sql_load,
    .end_load = sql_end_load,
    .compare = sql_compare,
    .alter = sql_alter,
    .rename = sql_rename,
    .adopt = sql_adopt,
    .state = &SQL_TABLE_STATES,
    .discards = &SQL_DISCARDS,
    .origin = &SQL_ORIGIN,
};
