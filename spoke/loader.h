/* Loads the tables in a cut's snapshot.  */
#pragma once

#include "spoke/delivery.h"

/* Each table is emptied or created, filled, and made live in one transaction, and the last of those is left open for
 * the caller to commit. If the snapshot breaks off, that is no failure: that transaction is rolled back, `*is_complete`
 * stays false, and the roster has to be read again. */
MUST_CHECK bool loader_run(const Halt *halt, bool *is_complete, GError **error);
