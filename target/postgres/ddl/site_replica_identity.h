/* A site may publish a target's tables to consumers of its own. PostgreSQL then refuses to update or delete the rows of
 * one that has no replica identity. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    IDENTITY_IF_POSSIBLE, /* the table may never see more than inserts */
    IDENTITY_REQUIRED,    /* a change has been refused */
} IdentityNeed;

/* Gives an identity to each of `tables` that exists, is published and lacks one. Begins a transaction only if it
 * changes anything. */
MUST_CHECK bool site_replica_identity_add(Target *target, const Pb__Table *const *tables, size_t count,
                                          IdentityNeed need, GError **error);
/* Right after a failure: whether it may be for want of one. */
bool site_replica_identity_may_be_missing(const Target *target);
