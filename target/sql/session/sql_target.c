#include "target/sql/session/sql_target.h"

SqlTarget sql_target_on(SqlConnection *connection, TargetOptions *options)
{
    return (SqlTarget){
        .base = {.driver = options->driver, .options = options, .source = options->source, .who = options->who},
        .connection = connection,
        .dialect = connection->dialect};
}

bool sql_target_begin_writing(SqlTarget *target, GError **error)
{
    target->base.in_transaction = true;
    return target->connection->in_transaction || sql_begin(target->connection, error);
}

bool sql_target_write(SqlTarget *target, const SqlStatement *statement, int64_t *found, GError **error)
{
    return sql_target_begin_writing(target, error) && sql_execute(target->connection, statement, found, error);
}
