/* `trailhub check` for a PostgreSQL target. */
#pragma once

#include "target/check/target_check.h"

extern const TargetChecker POSTGRES_CHECKER;
