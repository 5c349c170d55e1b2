/* Checks that a target may take a trail at all. The source's name does not tell, because each hub chooses its own
 * names. So a cut says which database it was read from, and which tables its rows have passed through before that.
 * Both calls block, and fail with ERROR_PROBLEM. */
#pragma once

#include "net/agent_runner.h"
#include "target/target.h"

/* Call before anything is written. Refuses a target that is the source's own database. If the target is a source under
 * the same name, which is allowed for a second tier, this waits for a cut. */
MUST_CHECK bool origin_check_early(Target *target, Connection *conn, Latch *latch, GError **error);
/* Call at each cut, between transactions. Repeats that check. Also refuses another source of the same name, and a table
 * whose rows would go in a circle. If the trail's last cut no longer has that circle, this leaves the table out of
 * `cut` instead, so that the spoke can reach the last cut. */
MUST_CHECK bool origin_check_cut(Target *target, Runner *runner, Connection *conn, uint64_t hub, Pb__Cut *cut,
                                 GError **error);
