/* Replaces a target database: keeps a digest of each row in memory. A table's first column must be its key, and an
 * integer. One thread. */
#pragma once

#include "trail/block.h"

typedef struct Replica Replica;

/* Empty tables, as the cut describes them. */
Replica *replica_new(const Pb__Cut *cut);
void replica_free(Replica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* Fails with ERROR_CONFLICT if a change comes twice, or finds no row. Skips records that are not changes. */
MUST_CHECK bool replica_apply(Replica *replica, const Record *record, GError **error);

/* A line for each table: `spoke`, its label, its number of rows and the sum of their digests. A row's digest is the
 * first four bytes of the MD5 of its values, each followed by a bar. */
void replica_print(const Replica *replica, const char *spoke);
