/* A site may publish a target's tables to its own subscribers. PostgreSQL then refuses updates and deletes on a table
 * that has no replica identity. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    IDENTITY_IF_POSSIBLE, /* the table may never see more than inserts */
    IDENTITY_REQUIRED,    /* a change has been refused */
} IdentityNeed;

/* Gives a replica identity to each of `tables` that is published and lacks one. Begins a transaction only if it changes
 * anything. */
MUST_CHECK bool site_replica_identity_add(Target *target, const Pb__Table *const *tables, size_t count,
                                          IdentityNeed need, GError **error);
MUST_CHECK bool site_has_publications(Target *target, bool *has_any, GError **error);
/* Right after a failure: whether a missing replica identity may have caused it. */
bool site_replica_identity_may_be_missing(const Target *target);
