/* The target interface for PostgreSQL. */
#pragma once

#include "postgres/client/dsn.h"
#include "target/target.h"

/* The `dsn` of its TargetOptions is a Dsn. */
extern const TargetDriver POSTGRES_DRIVER;
