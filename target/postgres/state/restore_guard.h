/* Notices when a live table is replaced or emptied on the target, for example by pg_restore. Keeps the rest of that
 * restore from adding its rows to those that the spoke copies next. Not for a worker's connection. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Gives the connection what earlier ones for this source have seen of the target's tables. */
void restore_guard_attach(Target *target);

/* Sets `*has_changed` if a live table is gone, or was truncated and so needs a load. Begins no transaction. `labels` is
 * as for HAS_LABEL_IN(). */
MUST_CHECK bool restore_guard_check(Target *target, const char *labels, bool *has_changed, GError **error);
/* Call after the spoke's own TRUNCATE. Does not wait. */
MUST_CHECK bool restore_guard_expect_new_file(Target *target, const char *label, GError **error);
/* Call before a load reads or writes the table. If it was live, and has since been replaced or emptied, this adds a
 * constraint that refuses the rows of a dump. */
MUST_CHECK bool restore_guard_protect_table(Target *target, const Pb__Table *table, TableState state, GError **error);
