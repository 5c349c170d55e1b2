/* The part of `check` that is about a SQL target's settings and its user's rights. */
#pragma once

#include "target/check/target_check.h"
#include "target/sql/client/sql_connection.h"

MUST_CHECK bool sql_check_server(SqlConnection *connection, const TargetReport *report, GError **error);
