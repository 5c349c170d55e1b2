/* Sends the statements for a batch, or for a TRUNCATE. The functions are the driver's apply() and truncate(). */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool write_batch(Target *target, const Batch *batch, BatchPart part, const WriteLabel *label,
                            GError **error);
MUST_CHECK bool write_truncate(Target *target, const TargetTable *target_table, Cursor condition,
                               const WriteLabel *label, GError **error);
