/* The target interface for SQLite, and for the databases that ODBC reaches. */
#pragma once

#include "target/sql/client/sql_dsn.h"
#include "target/target.h"

/* The `dsn` of its TargetOptions is a SqlDsn. */
extern const TargetDriver SQL_DRIVER;
