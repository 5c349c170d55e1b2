/* Checks during a load that the target generates the values that the source has. The same definitions do not prove
 * that: a source's row may be older than a function, and a function may read a file or a table. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef struct GenerationDigests GenerationDigests;

/* For a table that exists on the target. `table` describes the snapshot's rows. Borrows it and the definition. */
GenerationDigests *generation_digests_new(Target *target, const Pb__Table *table, const Pb__TableDefinition *source,
                                          GError **error);
void generation_digests_free(GenerationDigests *digests);

/* No I/O. */
void generation_digests_add(GenerationDigests *digests, const Value *row);
/* Once those rows are in the table, and no others. Scans it, if it has such columns. Fails with ERROR_PROBLEM. */
MUST_CHECK bool generation_digests_check(GenerationDigests *digests, Target *target, GError **error);
