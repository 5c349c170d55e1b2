/* Which transactions a snapshot of the source sees. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a transaction that has committed. `snapshot` is the text of pg_current_snapshot(); NULL sees nothing. */
bool snapshot_sees(const char *snapshot, uint32_t xid);
