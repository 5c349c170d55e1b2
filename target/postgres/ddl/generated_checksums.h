/* Checks during a load that the target generates the values that the source has. The same definitions do not prove
 * that: a source's row may be older than a function, and a function may read a file or a table. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef struct GeneratedChecksums GeneratedChecksums;

/* For a table that exists on the target. `table` describes the snapshot's rows. Borrows it and the definition. */
GeneratedChecksums *generated_checksums_new(Target *target, const Pb__Table *table, const Pb__TableDefinition *source,
                                            GError **error);
void generated_checksums_free(GeneratedChecksums *checksums);

/* No I/O. */
void generated_checksums_add(GeneratedChecksums *checksums, const Value *row);
/* Once those rows are in the table, and no others. Scans it, if it has such columns. Fails with ERROR_PROBLEM. */
MUST_CHECK bool generated_checksums_check(GeneratedChecksums *checksums, Target *target, GError **error);
