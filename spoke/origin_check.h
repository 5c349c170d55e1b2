/* Whether a target may take a trail at all. A source's name does not tell, since each hub chooses its own; so a cut
 * says which database it was read from. Both calls fail with ERROR_PROBLEM, and block. */
#pragma once

#include "net/connection.h"
#include "target/postgres/session/pg_target.h"

/* Before anything is written: refuses a target that is the source's own database. If it has a slot of that source's
 * name, as the source of a second tier may too, this waits for a cut. */
MUST_CHECK bool provenance_check_early(Target *target, Connection *conn, Latch *latch, GError **error);

/* At each cut, between transactions: asks again, since the slot may be new, and records the hub and the source's
 * database. Either may be replaced, but if both differ from the record, this is another source of the same name. */
MUST_CHECK bool provenance_check(Target *target, uint64_t hub, const Pb__Cut *cut, GError **error);
