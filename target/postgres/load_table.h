/* Loads one table after another: creates it, or alters and empties it, copies the rows in, and builds its indexes. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* The driver's load() and end_load(). */
RowSink *load_table(Target *target, const LoadRequest *request, GError **error);
MUST_CHECK bool load_end(Target *target, bool is_complete, GError **error);
/* The driver's adopt(): for a table that the operator has filled (`load: none`), it makes only a load's checks. */
MUST_CHECK bool load_adopt_table(Target *target, const TargetTable *target_table, GError **error);
