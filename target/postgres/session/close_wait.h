/* Closing a connection does not stop a COMMIT that is on its way. This waits until the server has closed its end too,
 * after which nothing more of that session can appear. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Closes the ledger, and blocks for that; for a server that has fallen silent, only some seconds. */
void parting_close(Target *target);
