/* Refuses a table whose rows would come back, by way of other hubs, into the table that they came from.
 *
 * A cut lists each table's *upstreams*: the tables that its rows have passed through before the source. The spoke
 * leaves that list on its target, for a capture there to extend (capture/plan/upstream.h). */
#pragma once

#include "net/agent_runner.h"
#include "target/postgres/session/pg_target.h"

/* At each cut, between transactions. Blocks. Fails with ERROR_PROBLEM for a loop that the trail's last cut still has.
 * If that has none, it changes `cut` to leave the looping tables out, so that the spoke can get there. */
MUST_CHECK bool loops_check(Target *target, Runner *runner, Connection *conn, Pb__Cut *cut, GError **error);
