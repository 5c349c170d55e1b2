/* Parallel apply: deals lots out to several connections, which write at once and commit in the source's order. For the
 * runner's thread. While the crew is busy, the tables' descriptions must stay, and the ledger must be left alone. */
#pragma once

#include "spoke/hand.h"

typedef struct Crew Crew;

/* How large a batch may be for each of that many workers, where one alone would have `batch_bytes`. */
size_t crew_batch_bytes(size_t batch_bytes, size_t workers);

/* Starts nothing until there is a lot. It keeps the ledger's position up with what it has committed. */
Crew *crew_new(Ledger *ledger, const Dsn *dsn, Runner *runner, size_t workers, size_t batch_bytes);
/* Rolls back what is not committed. */
void crew_free(Crew *crew);

/* Whether that batch is worth a connection of its own. */
bool crew_wants(const Crew *crew, const Batch *batch);
/* Takes the applier's batch, which holds all that follows the last lot up to `through`. Waits for a free hand. */
MUST_CHECK bool crew_take(Crew *crew, Applier *applier, const Position *through, const Heartbeat *heartbeat,
                          GError **error);
/* Takes note of what has been committed, and fails if a hand has. */
MUST_CHECK bool crew_look(Crew *crew, GError **error);
/* The same, until all is committed. */
MUST_CHECK bool crew_join(Crew *crew, GError **error);
/* As of the last look. It stays so after a failure. */
bool crew_is_busy(const Crew *crew);
