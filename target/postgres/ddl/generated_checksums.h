/* Checks during a load that the target generates the same values as the source has. Equal definitions do not prove
 * that: a source's row may be older than a function, and a function may read a file or a table. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef struct GeneratedChecksums GeneratedChecksums;

/* The table must exist on the target. `table` describes the snapshot's rows. Borrows `table` and `source`. */
GeneratedChecksums *generated_checksums_new(Target *target, const Pb__Table *table, const Pb__TableDefinition *source,
                                            GError **error);
void generated_checksums_free(GeneratedChecksums *checksums);

void generated_checksums_add(GeneratedChecksums *checksums, const Value *row);
/* The table must hold exactly the added rows. Scans it if any column needs the check. Fails with ERROR_PROBLEM. */
MUST_CHECK bool generated_checksums_check(GeneratedChecksums *checksums, Target *target, GError **error);
