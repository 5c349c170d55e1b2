/* Shares the records of certificates between a hub and its standby: revocations, issued certificates and tokens. All
 * calls block. */
#pragma once

#include "certs/identity.h"
#include "proto/pair.pb-c.h"

/* A text that changes when a record is written or removed, unless that happens within a few milliseconds of the call.
 */
char *record_merge_stamp(const char *data_dir);
/* Fills in `revoked`, `issued` and `token`. Sets `is_retired` if the revocation is all that this host has of the node.
 */
void record_merge_read(const char *data_dir, const Identity *identity, Pb__NodeRecord *record);
/* Adds what the other hub's record has and this host lacks. It never undoes a revocation. If both hubs would accept the
 * same token, the one that `yields` gives it up. */
MUST_CHECK bool record_merge(const char *data_dir, const Identity *identity, const Pb__NodeRecord *theirs, bool yields,
                             GError **error);
