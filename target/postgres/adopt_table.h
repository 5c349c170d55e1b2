/* Takes over a table that the operator has filled (`load: none`), after the checks that a load would make. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* The driver's adopt(). */
MUST_CHECK bool adopt_table(Target *target, const TargetTable *target_table, GError **error);
