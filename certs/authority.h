/* The certificate authority, kept in certs/ca under the data directory. */
#pragma once

#include "certs/identity.h"

/* Issues a certificate for each of `identities` that lacks one, making the CA first if there is none and no
 * certificate either. Needs the CA's key only if something is to be issued. Never replaces a certificate; safe to
 * repeat, to interrupt and to run in two processes at once. Adds the directory of each new one to `issued`, an array
 * that owns its strings, unless that is NULL. */
MUST_CHECK bool authority_issue_missing(const char *data_dir, const Identity *identities, size_t count,
                                        GPtrArray *issued, GError **error);
