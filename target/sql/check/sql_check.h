/* `trailhub check` for a target on SQLite or behind ODBC. */
#pragma once

#include "target/check/target_check.h"

extern const TargetChecker SQL_CHECKER;
