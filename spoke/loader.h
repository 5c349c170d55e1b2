/* Loads the tables in a cut's snapshot. The target must stand right before that cut. */
#pragma once

#include "proto/runner.h"
#include "spoke/roster.h"

/* Each table is emptied or created, filled, and made live in one transaction, and the last of those is left open for
 * the caller to commit. If the snapshot breaks off, that is no failure: that transaction is rolled back, `*is_complete`
 * stays false, and the roster has to be read again. */
MUST_CHECK bool loader_run(Roster *roster, Runner *runner, Link *link, bool *is_complete, GError **error);
