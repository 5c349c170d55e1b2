/* Notices a live table that is replaced or emptied on the target, as by pg_restore, and keeps the rest of such a
 * restore from adding its rows to those that the spoke loads next. For the connection that follows the trail. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Gives the connection what earlier ones for this source have seen of the target's tables. */
void restore_guard_attach(Target *target);

/* Sets `*has_changed` if a live table is gone, or has been truncated and so awaits a load. Begins no transaction.
 * `labels` is as for HAS_LABEL_IN(). */
MUST_CHECK bool restore_guard_check(Target *target, const char *labels, bool *has_changed, GError **error);
/* After the spoke's own TRUNCATE. Is not waited for. */
MUST_CHECK bool restore_guard_expect_new_file(Target *target, const char *label, GError **error);
/* Before a load of a table that exists, and before a look at its rows. If the table was live and has been replaced or
 * emptied since, gives it a constraint that refuses the rows of a dump. */
MUST_CHECK bool restore_guard_protect_table(Target *target, const Pb__Table *table, TableState state, GError **error);
