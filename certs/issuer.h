/* Makes and renews the directories of nodes under certs/, each with a key and its certificate. All calls block, and are
 * safe to interrupt and to run in two processes at once. */
#pragma once

#include "certs/identity.h"

#include <stdint.h>

/* Issues a certificate for each of `identities` that has none here. Makes the CA first, if this host has neither a CA
 * nor any certificate. Needs the CA's key only if there is something to issue. Unless `issued` is NULL, adds each new
 * directory to that array, which owns its strings. */
MUST_CHECK bool issuer_add_missing(const char *data_dir, const Identity *identities, size_t count, int64_t seconds,
                                   GPtrArray *issued, GError **error);
/* Issues a certificate with a new key, and replaces any that is here. */
MUST_CHECK bool issuer_replace(const char *data_dir, const Identity *identity, int64_t seconds, GError **error);
/* Renews the node's certificate on this host, as authority_renew() does. */
MUST_CHECK bool issuer_renew(const char *data_dir, const Identity *identity, int64_t seconds, GError **error);

/* Replaces `directory` with `staging`. */
MUST_CHECK bool issuer_publish(const char *staging, const char *directory, GError **error);
