/* Answers one spoke's queries about the rows that the hub keeps for it. Each answer is a temporary trail, which a
 * thread writes. The same query always gives the same bytes. For the event loop's thread. */
#pragma once

#include "base/task.h"
#include "config/config.h"
#include "proto/row_query.pb-c.h"
#include "trail/kept_rows.h"
#include "trail/trail.h"

typedef struct RowServer RowServer;

/* Takes a reference to `kept`, and borrows the rest. `pool` waits for threads and removes files. */
RowServer *row_server_new(KeptRows *kept, const char *directory, const ConfigTrail *config, TaskPool *pool);
void row_server_free(RowServer *server);

/* Replaces the answer to the query before, unless it is the same. Fails only for a query that is malformed. */
MUST_CHECK bool row_server_take_query(RowServer *server, const Pb__RowQuery *query, GError **error);
/* The last answer, if it has that name; otherwise NULL. Borrowed. */
Trail *row_server_answer(const RowServer *server, uint64_t name);
uint64_t row_server_bytes(const RowServer *server);
