/* The TargetDriver's calls that write changes to a SQL target. */
#pragma once

#include "target/sql/session/sql_target.h"

MUST_CHECK bool sql_apply(Target *target, const Batch *batch, BatchPart part, const WriteLabel *label, GError **error);
/* `condition` must be empty. */
MUST_CHECK bool sql_truncate(Target *target, const TargetTable *table, Cursor condition, const WriteLabel *label,
                             GError **error);
